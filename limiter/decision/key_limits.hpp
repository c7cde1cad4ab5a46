// These functions work out the limits that a key has now, from its rule, its overrides and the facts about it. They do
// no I/O. A verdict and `usage` both come from them, so they agree.
#pragma once

#include "limiter/decision/facts.hpp"

namespace mailweir {

// Returns the key's limits with its overrides applied, and with what it has earned.
EarnedLimits full_limits(const Rules& rules, const KeyUnderRule& key, const KeyFacts& facts, TimePoint now);

// A key's limits on mail, after each step that may lower them.
struct LoweredLimits {
    Amounts ramped;
    Amounts backed_off;                      // these are in force
    Duration until_raise = Duration::max();  // until the ramp raises any
    std::optional<Duration> until_full;      // unless the ramp is over
};

// `full` are from full_limits(). A ramp leaves a limit that was set at run time as it is.
LoweredLimits lowered_limits(const Rules& rules, const KeyUnderRule& key, const Amounts& full, const KeyFacts& facts);

// Where a key stands against one limit on outcomes. While it has reached any, its rule has no room for it.
struct OutcomeCheck {
    Limit limit;
    std::uint64_t used = 0;         // in the limit's unit
    std::optional<TimePoint> ends;  // while it is reached; other outcomes may move the end of a share either way
};

std::vector<OutcomeCheck> check_outcomes(const Rule& rule, const LimitSet& limits, const Outcomes& outcomes);
// Returns what the checks have found used, but no share that has too few deliveries to apply.
LimitSet outcomes_used(const Rule& rule, const std::vector<OutcomeCheck>& checks, const Outcomes& outcomes);

}  // namespace mailweir
