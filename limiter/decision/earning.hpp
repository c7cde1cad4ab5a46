// Under a rule with `earn`, a key gets a multiple of its own busiest period. So the store keeps each key's peaks: a
// window as long as `over`, in which each slot has the most that the key's counter has held at one time. A peak that
// would earn nothing is not kept, so most keys have none.
//
// One more counter tells since when the rule has been keeping peaks. If the store loses its data for good, the rule is
// therefore new again, and keys have the cap rather than the floor. The period is a part of these counters' names,
// since a peak says nothing of another period.
#pragma once

#include <span>

#include "limiter/rules/rule.hpp"

namespace mailweir {

// A thief must keep it up for this long before it earns him anything.
constexpr Duration earning_delay = std::chrono::weeks(1);

// What the store has on one key under a rule with `earn`.
struct KeyPeaks {
    std::vector<Window> windows;  // for the counters of peak_counters_of()
    Window of_rule;               // the counter of earning_query_of()
    bool in_doubt = false;
};

// The first is for the limits on mail, and each further one for one of the rule's other limits.
std::vector<CounterId> peak_counters_of(const Rule& rule, const CounterId& own);
WindowShape peak_window_of(const Earning& earning);
CounterQuery earning_query_of(const Rule& rule);

// Returns when the rule's first weeks end, unless they have. `of_rule` is the window that earning_query_of() reads.
std::optional<TimePoint> end_of_first_weeks(const Earning& earning, const Window& of_rule, TimePoint now);

struct EarnedLimits {
    LimitSet limits;
    std::optional<TimePoint> capped_until;   // in the rule's first weeks
    Duration until_raise = Duration::max();  // until a higher peak counts
};

// `given` are the key's limits with its overrides applied. A limit that an override sets stays as it is.
EarnedLimits earned_limits(const Rules& rules, const Rule& rule, const CounterId& own, LimitSet given,
                           const KeyPeaks& peaks, TimePoint now);

// Appends what the store must raise, now that the key has used this much of each limit.
void add_new_peaks(const Rule& rule, const CounterId& own, const LimitSet& used, const KeyPeaks& peaks, TimePoint now,
                   std::vector<PastCharge>& raised);
// Returns what the store must raise to know that the rule has kept peaks since this time.
PastCharge earning_since(const Rule& rule, TimePoint time);

// Takes back the peaks that these counters have had since that time.
void disown_peaks(const Rules& rules, std::span<const CounterId> counters, TimePoint since, CounterStore& store);

}  // namespace mailweir
