// Under a ramp by steps, a key earns its next step by using half of the present one in a period. The step begins one
// period later, or under a calendar with the next one, unless the key backs off before then.
//
// A counter of the key has a slot for each time that a step was earned, with the number of that step as its count.
#pragma once

#include "limiter/rules/rule.hpp"
#include "limiter/store/counter_store.hpp"

namespace mailweir {

struct RampStep {
    std::size_t number = 0;            // from 0; past the last step, the key has its whole limits
    std::optional<TimePoint> next_at;  // if it has earned the next one
    bool needs_renewal = false;        // or else its slot would lapse some day, and the key begin anew
};

CounterQuery ramp_step_query(const CounterId& own);
RampStep ramp_step_in(const Window& window, const Rule& rule, TimePoint now);

// Returns the record that a key needs which has now used this much of these limits, if any.
std::optional<PastCharge> ramp_step_record(const CounterId& own, const RampStep& step, const Amounts& used,
                                           const Amounts& limits, bool may_climb, TimePoint now);
// Takes away a step that has been earned and has not yet begun.
void cancel_next_ramp_step(const Rule& rule, const CounterId& own, CounterStore& store);

}  // namespace mailweir
