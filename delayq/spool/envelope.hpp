// All that is kept of a held message beside its content. It never changes once it is written.
#pragma once

#include <string>
#include <vector>

#include "common/base/log.hpp"
#include "common/smtp/options.hpp"
#include "delayq/spool/way_in.hpp"
#include "limiter/decision/verdict.hpp"

namespace mailweir {

struct Envelope {
    std::string id;  // ours; IDs sort by arrival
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
    bool eight_bit = false;  // the content has bytes past ASCII
    std::vector<HeldRecipients> held;
    std::vector<CounterId> paid;  // by recipients that were not held
    bool is_notice = false;       // it is our own, and no rule applies to it
};
BOOST_DESCRIBE_STRUCT(Envelope, (),
                      (id, queue_id, arrived, message, options, recipient_options, client_name, client_ptr, client_port,
                       helo, mta_name, way_in, eight_bit, held, paid, is_notice))

// Stand in for a rule's name in the Hold of mail that no rule has held, and that leaves at once without a charge.
constexpr std::string_view passed_rule = "(passed)";  // it was accepted, but the MTA could not keep it apart
constexpr std::string_view test_rule = "(test)";      // `doctor --test-mail` has sent it

// from=, to= and so on for a log line about these recipients. A long list is cut short.
LogFields envelope_fields(const Message& message, const RecipientSet& recipients);

}  // namespace mailweir
