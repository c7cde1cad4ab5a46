// The way in is the service of the MTA that took a message from its client. On Postfix, `mailweir setup` gives each way
// in a twin: a listener for released mail with the same filters and tables. This header has what the milter, the
// sidecar and setup must agree on for held mail to return by the right twin.
#pragma once

#include <algorithm>
#include <string>
#include <string_view>

#include <boost/describe/class.hpp>

#include "common/base/text.hpp"

namespace mailweir {

// The first two members are empty if the MTA has not been set up to tell them.
struct WayIn {
    std::string service;        // its name in Postfix's master.cf; empty on Sendmail
    std::string received;       // the value of the Received header that the MTA hides from milters, with CRLF line ends
    bool hides_client = false;  // the service keeps its clients out of that header, or may do so
};
BOOST_DESCRIBE_STRUCT(WayIn, (), (service, received, hides_client))

// The way in of all mail that no SMTP server of Postfix has taken.
constexpr std::string_view pickup_service = "pickup";

// Ends the Received header that mailweir writes from WayIn::received. A twin knows that header by it.
constexpr std::string_view held_comment = "held by mailweir";

// A twin's name, and so its socket's: `listener` is that of the plain listener.
inline std::string twin_name(std::string_view listener, std::string service) {
    std::ranges::replace_if(service, [](char c) { return !is_word({&c, 1}, ".-"); }, '_');
    return std::string(listener) + '-' + service;
}

// When a message leaves in parts, those after the first use the twin with this suffix, if the site has one. It makes
// none of the blind copies that the first part has had.
constexpr std::string_view later_parts_suffix = ".later";

}  // namespace mailweir
