#include "limiter/decision/key_limits.hpp"

#include <algorithm>

#include "limiter/decision/back_off.hpp"

namespace mailweir {
namespace {

// Returns the metrics whose limits a ramp lowers.
SmallVector<Metric> ramped_metrics(const Rules& rules, const KeyUnderRule& key, const Amounts& full) {
    const auto at_run_time = rules.directives->override_for(key.counter, key.rule->per, values_in(key.counter.key));
    SmallVector<Metric> metrics;
    for (const Metric metric : {Metric::count, Metric::recipients})
        if (full[metric] != unlimited && !(at_run_time && at_run_time->find(LimitId::of(metric))))
            metrics.push_back(metric);
    return metrics;
}

void apply_ramp(const Ramp& ramp, Duration age, Metric metric, LoweredLimits& limits) {
    const std::uint64_t full = limits.ramped[metric];
    const std::uint64_t first = std::max<std::uint64_t>(full * ramp.from / whole_fine_percent, 1);
    if (first == full) return;
    const Duration step = std::max(ramp.over / static_cast<std::int64_t>(full - first), Duration(1));
    limits.ramped[metric] = std::min(first + static_cast<std::uint64_t>(age / step), full);
    limits.until_raise =
        std::min(limits.until_raise, std::max<Duration>(step - age % step, std::chrono::milliseconds(100)));
    limits.until_full = ramp.over - age;
}

}  // namespace

EarnedLimits full_limits(const Rules& rules, const KeyUnderRule& key, const KeyFacts& facts, TimePoint now) {
    LimitSet given = rules.limits_for(*key.rule, key.counter);
    if (!key.rule->earn) return {std::move(given)};
    return earned_limits(rules, *key.rule, key.counter, std::move(given), facts.peaks, now);
}

LoweredLimits lowered_limits(const Rules& rules, const KeyUnderRule& key, const Amounts& full, const KeyFacts& facts) {
    LoweredLimits limits{full};
    const std::optional<Ramp>& ramp = key.rule->ramp;
    if (ramp && facts.age && *facts.age < ramp->over)
        for (const Metric metric : ramped_metrics(rules, key, full)) apply_ramp(*ramp, *facts.age, metric, limits);
    if (ramp && facts.step && facts.step->number < ramp->steps.size())
        for (const Metric metric : ramped_metrics(rules, key, full))
            limits.ramped[metric] = std::min(full[metric], ramp->steps[facts.step->number]);
    limits.backed_off = backed_off_limits(rules, *key.rule, key.counter, limits.ramped);
    return limits;
}

std::vector<OutcomeCheck> check_outcomes(const Rule& rule, const LimitSet& limits, const Outcomes& outcomes) {
    std::vector<OutcomeCheck> checks;
    for (const Limit& limit : limits.others()) {
        if (!limit.id.is_on_outcomes()) continue;
        const bool is_share = limit.id.is_in_percent();
        const auto [kind, whole] = std::pair(limit.id.descriptor().counted, limit.id.descriptor().highest);
        OutcomeCheck& check = checks.emplace_back(OutcomeCheck{limit, outcomes.number_of(kind)});
        // Complaints come late, so a period may have more of them than deliveries.
        if (is_share) check.used = std::min(check.used * whole / std::max<std::uint64_t>(outcomes.all(), 1), whole);
        if (limit.amount == unlimited || (is_share && outcomes.all() < rule.min_deliveries)) continue;
        check.ends = outcomes.time_of_fewer_than(
            kind, is_share ? (limit.amount * outcomes.all() + whole - 1) / whole : limit.amount);
    }
    return checks;
}

LimitSet outcomes_used(const Rule& rule, const std::vector<OutcomeCheck>& checks, const Outcomes& outcomes) {
    LimitSet used;
    for (const OutcomeCheck& check : checks)
        if (check.used > 0 && (!check.limit.id.is_in_percent() || outcomes.all() >= rule.min_deliveries))
            used.set(check.limit.id, check.used);
    return used;
}

}  // namespace mailweir
