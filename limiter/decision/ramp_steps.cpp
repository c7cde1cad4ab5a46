#include "limiter/decision/ramp_steps.hpp"

namespace mailweir {
namespace {

// So a key begins anew only after a year without mail, as on a ramp by time.
constexpr Duration step_renewal = std::chrono::days(30);
constexpr WindowShape step_window{std::chrono::days(400), std::chrono::milliseconds(1)};

TimePoint beginning_of_step(const Rule& rule, TimePoint earned) {
    return rule.window_at(earned).boundary.value_or(earned + rule.period.length);
}

}  // namespace

CounterQuery ramp_step_query(const CounterId& own) {
    return {own.of_ramp_steps(), step_window};
}

RampStep ramp_step_in(const Window& window, const Rule& rule, TimePoint now) {
    RampStep step{.needs_renewal = !window.empty() && window.last_charge() + step_renewal < now};
    for (const auto& [earned, amounts] : window.slots()) {
        if (amounts.count <= step.number) continue;
        if (const TimePoint begins = beginning_of_step(rule, earned); begins > now)
            keep_earliest(step.next_at, begins);
        else
            step.number = amounts.count;
    }
    return step;
}

std::optional<PastCharge> ramp_step_record(const CounterId& own, const RampStep& step, const Amounts& used,
                                           const Amounts& limits, bool may_climb, TimePoint now) {
    const auto has_used_half = [&](Metric metric) {
        return limits[metric] != unlimited && 2 * used[metric] >= limits[metric];
    };
    const bool climbs =
        may_climb && !step.next_at && (has_used_half(Metric::count) || has_used_half(Metric::recipients));
    if (!climbs && !step.needs_renewal) return std::nullopt;
    return PastCharge{{own.of_ramp_steps(), now, step_window.precision, {.count = step.number + (climbs ? 1 : 0)}},
                      step_window.length};
}

void cancel_next_ramp_step(const Rule& rule, const CounterId& own, CounterStore& store) {
    if (!rule.ramp || rule.ramp->steps.empty()) return;
    const CounterReadings readings = store.read({ramp_step_query(own)});
    const Window& window = readings.counters.front().window;
    const std::size_t number = ramp_step_in(window, rule, readings.now).number;
    for (const auto& [earned, amounts] : window.slots())
        if (amounts.count > number) store.refund({{own.of_ramp_steps(), earned, step_window.precision, amounts}});
}

}  // namespace mailweir
