// advise() fits the limits of some rules to recorded mail. The rules must limit only `count`, `recipients` and
// `distinct` values.
//
// A limit has room for every ordinary key, within half of the rule's own limit and all of it. It rises past that only
// if more than 1% of those keys need it to, since each rise is a thief's gain too. A key that is far above most others
// is not ordinary. It is taken for a bulk sender if much of its mail past the limits is for known correspondents.
// Otherwise it may as well be a thief.
#pragma once

#include <string>
#include <vector>

#include "limiter/rules/rule.hpp"
#include "replay/suggest/recording.hpp"

namespace mailweir::replay {

struct Outlier {
    std::string key;
    LimitSet peak;
    LimitSet limits;  // that would let all its mail pass
    bool is_bulk_sender = false;

    // Whether it has sent more than it can earn under the rule, with these limits in place of the rule's own.
    [[nodiscard]] bool is_past_cap(const Rule& rule, const LimitSet& floor) const;
};

struct RuleAdvice {
    LimitSet usual_peak;  // of 99% of the ordinary keys
    LimitSet limits;
    std::vector<Outlier> outliers;  // the highest first
};

// Returns the advice for each rule, in their order.
std::vector<RuleAdvice> advise(const Rules& rules, const Recording& mail, const OnProgress& on_progress);

}  // namespace mailweir::replay
