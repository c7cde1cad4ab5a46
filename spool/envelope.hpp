// The Envelope is all that is kept of a held message beside its content. It is written once, into the spool file, so
// its members' names are part of the spool's format.
#pragma once

#include <string>
#include <vector>

#include "common/base/log.hpp"
#include "common/smtp/options.hpp"
#include "limiter/decision/verdict.hpp"
#include "spool/way_in.hpp"

namespace mailweir {

struct Envelope {
    std::string id;  // mailweir's own ID, which sorts by arrival
    std::string queue_id;
    TimePoint arrived;
    Message message;  // with all its recipients, held or not
    MailOptions options;
    std::vector<RecipientOptions> recipient_options;
    std::string client_name;
    std::string client_ptr;  // the name in its PTR record, if that is not client_name
    std::string client_port;
    std::string helo;
    std::string mta_name;
    WayIn way_in;
    std::optional<std::string> subject;  // decoded; a file of version 0.1 lacks it, and Queue::refile() fills it in
    bool eight_bit = false;              // the content has bytes past ASCII
    std::vector<HeldRecipients> held;
    std::vector<CounterId> paid;  // the counters to which recipients that were not held have paid its count and size
    bool is_notice = false;       // it is mailweir's own mail, and no rule applies to it
};
BOOST_DESCRIBE_STRUCT(Envelope, (),
                      (id, queue_id, arrived, message, options, recipient_options, client_name, client_ptr, client_port,
                       helo, mta_name, way_in, subject, eight_bit, held, paid, is_notice))

// These take the place of a rule's name in the Hold of mail that no rule has held. It leaves at once, without a charge.
constexpr std::string_view passed_rule = "(passed)";  // it passed, but the MTA could not drop only the held recipients
constexpr std::string_view test_rule = "(test)";      // `doctor --test-mail` has sent it
// An operator has restored the mail, which then waits for an operator.
constexpr std::string_view restored_rule = "(restored)";

// Returns from=, to= and so on for a log line about these recipients. A long list is cut short.
LogFields envelope_fields(const Message& message, const RecipientSet& recipients);

}  // namespace mailweir
