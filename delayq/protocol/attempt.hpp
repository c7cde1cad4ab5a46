// How the milter knows released mail that a misconfigured listener shows to it again: each attempt carries a secret,
// which only the sidecar can vouch for, and only while the attempt lasts.
#pragma once

#include <string>
#include <string_view>

#include <boost/describe/class.hpp>

namespace mailweir {

constexpr std::string_view attempt_header = "X-Mailweir-Attempt";

struct IsAttempt {
    static constexpr std::string_view name = "is_attempt";
    using Reply = bool;
    std::string secret;
};
BOOST_DESCRIBE_STRUCT(IsAttempt, (), (secret))

// Before the headers, the secret is not to be seen yet, and only the sender can hint at an attempt.
struct IsReleasingFrom {
    static constexpr std::string_view name = "is_releasing_from";
    using Reply = bool;
    std::string sender;
};
BOOST_DESCRIBE_STRUCT(IsReleasingFrom, (), (sender))

}  // namespace mailweir
