// A misconfigured listener may show released mail to the milter again, which could hold it for ever. So each delivery
// attempt carries a secret in a header, and the milter asks the sidecar about it with these requests. The sidecar
// confirms a secret only while its attempt lasts.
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

// Asks whether mail from this sender is being released. The milter uses it as a hint when it has not seen the headers.
struct IsReleasingFrom {
    static constexpr std::string_view name = "is_releasing_from";
    using Reply = bool;
    std::string sender;
};
BOOST_DESCRIBE_STRUCT(IsReleasingFrom, (), (sender))

}  // namespace mailweir
