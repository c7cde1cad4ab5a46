// What the sidecar asks of the limiter, over the milter's control socket.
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

// Bookkeeping that needs no verdict. The reply changes whenever the rules or the counters may have, which tells the
// sidecar to ask anew about all that waits.
struct Settle {
    static constexpr std::string_view name = "settle";
    using Reply = std::string;
    std::vector<Charge> refunds;
    std::vector<HeldMail> released;  // let out while the milter was down
    std::vector<CounterId> renewed;
    std::vector<DrainedCounter> ended;
};
BOOST_DESCRIBE_STRUCT(Settle, (), (refunds, released, renewed, ended))

}  // namespace mailweir
