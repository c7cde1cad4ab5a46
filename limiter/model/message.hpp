// All that rules can know of a message, spelt as the MTA gave it.
#pragma once

#include <map>
#include <string>
#include <vector>

#include <boost/describe/class.hpp>

#include "common/base/units.hpp"
#include "limiter/model/recipient_set.hpp"

namespace mailweir {

// Sendmail's own command is an SMTP client like any other, so only a listener that is set aside for it can tell.
constexpr std::string_view local_listener = "mailweir-local";

struct Message {
    std::string sender;  // empty for a bounce
    std::vector<std::string> recipients;
    std::string user;    // the SASL login, if any
    std::string client;  // an IP address, if any
    std::string listener_name;
    std::string listener_port;
    bool local = false;                          // from the sendmail command
    std::map<std::string, std::string> headers;  // the first of each that a rule names, by lower-case name
    Bytes size = 0;
};
BOOST_DESCRIBE_STRUCT(Message, (),
                      (sender, recipients, user, client, listener_name, listener_port, local, headers, size))

}  // namespace mailweir
