#pragma once

#include <string>

#include <boost/describe/class.hpp>

namespace mailweir {

// Why a recipient has not got the message.
struct Reason {
    std::string status;  // RFC 3463's
    std::string text;
    bool from_relay = false;
    auto operator<=>(const Reason&) const = default;
};
BOOST_DESCRIBE_STRUCT(Reason, (), (status, text, from_relay))

}  // namespace mailweir
