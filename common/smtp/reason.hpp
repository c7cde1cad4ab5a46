// A Reason says why a recipient has not got the message. It is stored, so its members' names must not change.
#pragma once

#include <string>

#include <boost/describe/class.hpp>

namespace mailweir {

struct Reason {
    std::string status;  // the enhanced status code of RFC 3463
    std::string text;
    bool from_relay = false;
    auto operator<=>(const Reason&) const = default;
};
BOOST_DESCRIBE_STRUCT(Reason, (), (status, text, from_relay))

}  // namespace mailweir
