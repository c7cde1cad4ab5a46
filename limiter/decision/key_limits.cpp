#include "limiter/decision/key_limits.hpp"

#include <algorithm>

#include "limiter/decision/back_off.hpp"

namespace mailweir {
namespace {

void apply_ramp(const Rules& rules, const KeyUnderRule& key, const Ramp& ramp, Duration age, LoweredLimits& limits) {
    const auto at_run_time = rules.directives->override_for(key.counter, key.rule->per, values_in(key.counter.key));
    for (const Metric metric : {Metric::count, Metric::recipients}) {
        const std::uint64_t full = limits.ramped[metric];
        if (full == unlimited || (at_run_time && at_run_time->find(LimitId::of(metric)))) continue;
        const std::uint64_t first = std::max<std::uint64_t>(full * ramp.from / 100, 1);
        if (first == full) continue;
        const Duration step = std::max(ramp.over / static_cast<std::int64_t>(full - first), Duration(1));
        limits.ramped[metric] = std::min(first + static_cast<std::uint64_t>(age / step), full);
        limits.until_raise =
            std::min(limits.until_raise, std::max<Duration>(step - age % step, std::chrono::milliseconds(100)));
        limits.until_full = ramp.over - age;
    }
}

}  // namespace

EarnedLimits full_limits(const Rules& rules, const KeyUnderRule& key, const KeyFacts& facts, TimePoint now) {
    LimitSet given = rules.limits_for(*key.rule, key.counter);
    if (!key.rule->earn) return {std::move(given)};
    return earned_limits(rules, *key.rule, key.counter, std::move(given), facts.peaks, now);
}

LoweredLimits lowered_limits(const Rules& rules, const KeyUnderRule& key, const Amounts& full, const KeyFacts& facts) {
    LoweredLimits limits{full};
    if (const auto& ramp = key.rule->ramp; ramp && facts.age && *facts.age < ramp->over)
        apply_ramp(rules, key, *ramp, *facts.age, limits);
    limits.backed_off = backed_off_limits(rules, *key.rule, key.counter, limits.ramped);
    return limits;
}

std::vector<OutcomeCheck> check_outcomes(const Rule& rule, const LimitSet& limits, const Outcomes& outcomes) {
    std::vector<OutcomeCheck> checks;
    for (const Limit& limit : limits.others()) {
        if (!limit.id.is_on_outcomes()) continue;
        const bool is_share = limit.id.is_in_percent();
        OutcomeCheck& check = checks.emplace_back(OutcomeCheck{limit, outcomes.failures()});
        if (is_share && outcomes.all() > 0) check.used = outcomes.failures() * 100 / outcomes.all();
        if (limit.amount == unlimited || (is_share && outcomes.all() < rule.min_deliveries)) continue;
        check.ends =
            outcomes.time_of_fewer_failures_than(is_share ? (limit.amount * outcomes.all() + 99) / 100 : limit.amount);
    }
    return checks;
}

}  // namespace mailweir
