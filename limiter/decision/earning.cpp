#include "limiter/decision/earning.hpp"

#include <algorithm>

namespace mailweir {
namespace {

// The rule's counter gets a new slot each month, so its oldest one is always older than the first weeks.
constexpr Duration earning_renewal = std::chrono::days(30);
constexpr WindowShape earning_window{std::chrono::days(400), std::chrono::seconds(1)};

std::string period_name_of(const Rule& rule) {
    return std::to_string(std::chrono::duration_cast<std::chrono::milliseconds>(rule.period.length).count());
}

// Which of the key's windows has the limit's peaks, and in which metric.
struct Place {
    std::size_t window = 0;
    Metric metric = Metric::recipients;
};

Place place_of(const Rule& rule, const LimitId& id) {
    if (id.is_on_mail()) return {0, id.metric()};
    const std::vector<Limit>& others = rule.limits.others();
    return {1 + static_cast<std::size_t>(std::ranges::find(others, id, &Limit::id) - others.begin())};
}

// A key's values are counted only up to a limit, so that one is never lifted.
std::uint64_t multiple_of(const LimitId& id, std::uint64_t amount, std::optional<std::uint64_t> times) {
    const std::uint64_t highest = id.descriptor().highest;
    if (!times && !id.is_on_values()) return unlimited;
    return !times || amount > highest / *times ? highest : amount * *times;
}

}  // namespace

std::vector<CounterId> peak_counters_of(const Rule& rule, const CounterId& own) {
    const std::string period = period_name_of(rule);
    std::vector<CounterId> counters{own.of_peaks(period)};
    for (const Limit& limit : rule.limits.others()) counters.push_back(own.of_peaks(period + '=' + limit.id.name()));
    return counters;
}

WindowShape peak_window_of(const Earning& earning) {
    return {earning.over, earning.over / 30};
}

CounterQuery earning_query_of(const Rule& rule) {
    std::string of_what = period_name_of(rule);
    for (const KeyField& field : rule.per) of_what.append("=").append(field.name());
    return {CounterId{rule.name, "global"}.of_earning(of_what), earning_window};
}

std::optional<TimePoint> end_of_first_weeks(const Earning& earning, const Window& of_rule, TimePoint now) {
    if (!earning.first_weeks) return TimePoint::max();
    const TimePoint end =
        (of_rule.empty() ? now : of_rule.first_charge()) + std::min(*earning.first_weeks, earning.over);
    return end > now ? std::optional(end) : std::nullopt;
}

EarnedLimits earned_limits(const Rules& rules, const Rule& rule, const CounterId& own, LimitSet given,
                           const KeyPeaks& peaks, TimePoint now) {
    const Earning earning = rule.earn.value_or(Earning());
    EarnedLimits earned{std::move(given)};
    // This node alone knows only some of the peaks. But to lift a limit altogether would free a thief.
    const bool has_cap = peaks.in_doubt
                             ? earning.up_to.has_value()
                             : (earned.capped_until = end_of_first_weeks(earning, peaks.of_rule, now)).has_value();
    if (!has_cap && std::ranges::all_of(peaks.windows, &Window::empty)) return earned;

    for (const auto& [id, floor] : rule.limits.finite()) {
        const std::uint64_t cap = multiple_of(id, floor, earning.up_to);
        const auto [window, metric] = place_of(rule, id);
        std::uint64_t amount = has_cap ? cap : floor;
        for (const auto& [last, amounts] : peaks.windows.at(window).slots()) {
            const std::uint64_t by_slot = std::min(multiple_of(id, amounts[metric], earning.times), cap);
            if (by_slot > amount && last + earning_delay > now)
                earned.until_raise = std::min(earned.until_raise, last + earning_delay - now);
            else
                amount = std::max(amount, by_slot);
        }
        if (amount > floor && rules.origin_of_limit(rule, own, id) == "rule") earned.limits.set(id, amount);
    }
    return earned;
}

void add_new_peaks(const Rule& rule, const CounterId& own, const LimitSet& used, const KeyPeaks& peaks, TimePoint now,
                   std::vector<PastCharge>& raised) {
    const Earning earning = rule.earn.value_or(Earning());
    if (peaks.of_rule.last_charge() + earning_renewal <= now) raised.push_back(earning_since(rule, now));

    const WindowShape shape = peak_window_of(earning);
    for (const auto& [id, amount] : used.all()) {
        if (multiple_of(id, amount, earning.times) <= rule.limits.find(id).value_or(unlimited)) continue;
        const auto [window, metric] = place_of(rule, id);
        if (amount <= peaks.windows.at(window).amounts_at(now, shape.precision)[metric]) continue;
        Charge peak{peak_counters_of(rule, own).at(window), now, shape.precision};
        peak.amounts[metric] = amount;
        raised.push_back({std::move(peak), shape.length});
    }
}

PastCharge earning_since(const Rule& rule, TimePoint time) {
    return {{earning_query_of(rule).counter, time, earning_window.precision, {.count = 1}}, earning_window.length};
}

void disown_peaks(const Rules& rules, std::span<const CounterId> counters, TimePoint since, CounterStore& store) {
    std::vector<CounterQuery> queries;
    for (const CounterId& counter : counters)
        if (const Rule* rule = rules.find(counter.of_rule().rule); counter.is_of_peaks() && rule != nullptr)
            queries.push_back({counter, peak_window_of(rule->earn.value_or(Earning()))});
    if (queries.empty()) return;
    const CounterReadings readings = store.read(queries);
    if (readings.in_doubt) throw StoreUnavailable();
    std::vector<Charge> disowned;
    for (std::size_t i = 0; i < queries.size(); ++i)
        for (const auto& [last, amounts] : readings.counters[i].window.slots())
            if (last >= since) disowned.push_back({queries[i].counter, last, queries[i].window.precision, amounts});
    store.refund(disowned);
}

}  // namespace mailweir
