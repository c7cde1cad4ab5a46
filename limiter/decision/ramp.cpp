#include "limiter/decision/ramp.hpp"

#include <algorithm>

namespace mailweir {
namespace {

// It may be less than the key's age, but not while that is within the longest ramp.
Duration age_on_ramp(const Ramp& ramp, const CounterId& counter, CounterStore& store, bool records) {
    constexpr Duration longest = std::chrono::days(366);
    constexpr Duration renewed_after = std::chrono::days(30);
    Claim claim{.counter = counter.of_ramp(),
                .period = 2 * longest + renewed_after,
                .precision = std::chrono::seconds(1),
                .recipients = 1,
                .dry_run = true};
    claim.limits.count = 1;
    const StoreOutcome outcome = store.apply({.claims = {claim}, .charge = false});
    if (outcome.in_doubt) return ramp.over;  // the store might take an old key for new

    const auto& shortfall = outcome.claims.front().shortfall;
    const Duration age = shortfall ? claim.period - shortfall->wait : Duration();
    if (shortfall) {
        claim.limits = no_limits;
        claim.dated = outcome.now - longest;
    }
    if (records && (!shortfall || age > longest + renewed_after)) store.apply({.claims = {claim}});
    return std::max(age, Duration());
}

}  // namespace

RampedLimits ramped_limits(const Rules& rules, const Rule& rule, const std::string& key, const Amounts& full,
                           CounterStore& store, bool records) {
    RampedLimits ramped{full};
    if (!rule.ramp) return ramped;
    const Duration over = rule.ramp->over;
    const Duration age = age_on_ramp(*rule.ramp, {rule.name, key}, store, records);
    if (age >= over) return ramped;

    const auto at_run_time = rules.directives->override_for({rule.name, key}, rule.per, values_in(key));
    for (const Metric metric : {Metric::count, Metric::recipients}) {
        if (full[metric] == unlimited || (at_run_time && at_run_time->amounts[metric] != 0)) continue;
        const std::uint64_t first = std::max<std::uint64_t>(full[metric] * rule.ramp->from / 100, 1);
        if (first == full[metric]) continue;
        const Duration step = std::max(over / static_cast<std::int64_t>(full[metric] - first), Duration(1));
        ramped.limits[metric] = std::min(first + static_cast<std::uint64_t>(age / step), full[metric]);
        ramped.until_raise =
            std::min(ramped.until_raise, std::max<Duration>(step - age % step, std::chrono::milliseconds(100)));
        ramped.full_at = store.now() + over - age;
    }
    return ramped;
}

}  // namespace mailweir
