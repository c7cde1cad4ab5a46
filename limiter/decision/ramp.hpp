// A rule's `ramp` needs the time of each key's first mail. That is the date of the one charge on a further counter,
// "RULE/ramp". Once the longest ramp would be over, a charge that is dated back renews the counter each month, so a
// key starts again only after a year or two without mail.
#pragma once

#include "limiter/rules/rule.hpp"

namespace mailweir {

struct RampedLimits {
    Amounts limits;
    Duration until_raise = Duration::max();
    std::optional<TimePoint> full_at;  // unless the limits are full already
};

// Returns the key's limits as far as its ramp has come, given their full values. A limit that was set at run time is
// left as it is, and so are all while the store is in doubt. With `records`, a key that has no first mail yet gets one
// now.
RampedLimits ramped_limits(const Rules& rules, const Rule& rule, const std::string& key, const Amounts& full,
                           CounterStore& store, bool records);

}  // namespace mailweir
