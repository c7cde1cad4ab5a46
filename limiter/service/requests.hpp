// The sidecar has neither rules nor counters, so it sends these requests to the milter's control socket, where the
// Limiter answers them.
#pragma once

#include <string_view>

#include "limiter/decision/release.hpp"

namespace mailweir {

struct AskRelease {
    static constexpr std::string_view name = "release";
    using Reply = ReleaseVerdict;
    HeldMail mail;
    bool charge = false;
};
BOOST_DESCRIBE_STRUCT(AskRelease, (), (mail, charge))

struct AskStranded {
    static constexpr std::string_view name = "stranded";
    using Reply = std::vector<std::string>;  // why_stranded() of each
    std::vector<HeldMail> mail;
};
BOOST_DESCRIBE_STRUCT(AskStranded, (), (mail))

// Reports bookkeeping that needs no verdict. The reply is an edition: opaque text that changes when the rules, the
// directives or the store's availability do, which tells the sidecar to check all waiting mail again.
struct Settle {
    static constexpr std::string_view name = "settle";
    using Reply = std::string;
    std::vector<Charge> refunds;
    std::vector<HeldMail> released;  // mail that was released while the milter was down, and is charged now
    // The backlog flags to renew, and those to clear.
    std::vector<CounterId> renewed;
    std::vector<DrainedCounter> ended;
};
BOOST_DESCRIBE_STRUCT(Settle, (), (refunds, released, renewed, ended))

}  // namespace mailweir
