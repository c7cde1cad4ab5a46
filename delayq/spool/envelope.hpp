// All that is kept of a held message beside its content. It never changes once it is written.
#pragma once

#include <string>
#include <vector>

#include "common/log.hpp"
#include "limiter/verdict.hpp"

namespace mailweir {

// ESMTP arguments as the client gave them, xtext still encoded. Empty if it gave none.
struct MailOptions {
    std::string body;
    std::string ret;
    std::string envid;
    bool smtputf8 = false;
};
BOOST_DESCRIBE_STRUCT(MailOptions, (), (body, ret, envid, smtputf8))

struct RecipientOptions {
    std::string notify;
    std::string orcpt;
};
BOOST_DESCRIBE_STRUCT(RecipientOptions, (), (notify, orcpt))

struct Envelope {
    std::string id;  // ours; IDs sort by arrival
    std::string queue_id;
    TimePoint arrived;
    Message message;  // with all its recipients, held or not
    MailOptions options;
    std::vector<RecipientOptions> recipient_options;
    std::string client_name;
    std::string client_port;
    std::string helo;
    std::string mta_name;
    bool eight_bit = false;  // the content has bytes past ASCII
    std::vector<HeldRecipients> held;
    std::vector<CounterId> paid;  // by recipients that were not held
    bool is_notice = false;       // it is our own, and no rule applies to it
};
BOOST_DESCRIBE_STRUCT(Envelope, (),
                      (id, queue_id, arrived, message, options, recipient_options, client_name, client_port, helo,
                       mta_name, eight_bit, held, paid, is_notice))

// from=, to= and so on for a log line about these recipients. A long list is cut short.
LogFields envelope_fields(const Message& message, const RecipientSet& recipients);

}  // namespace mailweir
