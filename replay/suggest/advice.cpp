#include "replay/suggest/advice.hpp"

#include <algorithm>
#include <map>

#include "replay/simulation/demand.hpp"

namespace mailweir::replay {
namespace {

constexpr std::array fitted_metrics{Metric::count, Metric::recipients};

// What a key has sent, and how it has behaved while it was past the rules' own limits.
struct Habit {
    std::map<const Rule*, Amounts> peaks;
    std::uint64_t days_past = 0;
    TimePoint first_past;
    TimePoint last_past;
    std::uint64_t recipients_past = 0;
    std::uint64_t strangers_past = 0;

    void note_past_limit(TimePoint now, std::size_t recipients, std::size_t strangers) {
        using std::chrono::days, std::chrono::floor;
        if (days_past == 0) first_past = now;
        if (floor<days>(std::exchange(last_past, now)) != floor<days>(now)) ++days_past;
        recipients_past += recipients;
        strangers_past += strangers;
    }

    [[nodiscard]] bool recurs_through(Duration logs) const {
        return days_past >= 3 && last_past - first_past >= logs / 2;
    }
    [[nodiscard]] bool has_a_list() const { return recipients_past > 0 && 3 * strangers_past <= 2 * recipients_past; }
};

struct Habits {
    std::map<std::string, Habit> by_key;
    Duration span{};
};

Habits habits_in(const Rules& rules, const Recording& mail) {
    Habits habits;
    Demand demand(rules, default_max_keys);
    std::optional<TimePoint> first;
    mail.play([&](const Message& message, TimePoint arrived) {
        keep_earliest(first, arrived);
        habits.span = arrived - first.value_or(arrived);
        const Demand::Measure measure = demand.add(message, arrived);
        bool is_past = false;
        for (const Demand::Use& use : measure.uses) {
            Amounts& peak = habits.by_key[use.key].peaks[use.rule];
            for (const Metric metric : fitted_metrics) peak[metric] = std::max(peak[metric], use.amounts[metric]);
            is_past = is_past || first_excess({}, use.amounts, use.rule->limits.on_mail());
        }
        if (is_past)
            habits.by_key[measure.uses.front().key].note_past_limit(arrived, message.recipients.size(),
                                                                    measure.strangers);
    });
    return habits;
}

// To two digits, of which the second is 0 or 5.
std::uint64_t rounded_up(std::uint64_t wanted) {
    std::uint64_t step = 5;
    while (wanted > 20 * step) step *= 10;
    return (wanted + step - 1) / step * step;
}

std::uint64_t with_headroom(std::uint64_t peak) {
    return rounded_up(peak + (peak + 1) / 2);
}

// It rounds the rank down, so that the highest of a few keys does not count.
std::uint64_t percentile_of(const std::vector<std::uint64_t>& sorted, std::size_t percent) {
    return sorted.empty() ? 0 : sorted[(sorted.size() - 1) * percent / 100];
}

void fit_limit(const Rule& rule, Metric metric, const Habits& habits, RuleAdvice& advice) {
    std::vector<std::uint64_t> peaks;
    for (const auto& [key, habit] : habits.by_key)
        if (const auto peak = habit.peaks.find(&rule); peak != habit.peaks.end()) peaks.push_back(peak->second[metric]);
    std::ranges::sort(peaks);
    const std::uint64_t own = rule.limits[metric];
    peaks.erase(std::ranges::upper_bound(peaks, std::max(own, 4 * percentile_of(peaks, 90))), peaks.end());
    const std::uint64_t usual = advice.usual_peak[metric] = percentile_of(peaks, 99);
    advice.limits[metric] =
        usual > own ? with_headroom(usual)
                    : std::clamp(std::max(with_headroom(usual), rounded_up(percentile_of(peaks, 100))), own / 2, own);
}

void find_outliers(const Rule& rule, const Habits& habits, RuleAdvice& advice) {
    for (const auto& [key, habit] : habits.by_key) {
        const auto found = habit.peaks.find(&rule);
        if (found == habit.peaks.end() || !first_excess({}, found->second, advice.limits)) continue;
        const Amounts& peak = found->second;
        const bool is_far = peak.count > 2 * advice.limits.count || peak.recipients > 2 * advice.limits.recipients;
        const bool recurs = habit.recurs_through(habits.span);
        if (!is_far && !recurs) continue;
        Outlier outlier{key, peak, advice.limits, habit.has_a_list()};
        for (const Metric metric : fitted_metrics)
            outlier.limits[metric] = std::max(advice.limits[metric], with_headroom(peak[metric]));
        advice.outliers.push_back(std::move(outlier));
    }
    std::ranges::stable_sort(advice.outliers, std::greater(), [](const Outlier& one) { return one.peak.recipients; });
}

}  // namespace

std::vector<RuleAdvice> advise(const Rules& rules, const Recording& mail) {
    const Habits habits = habits_in(rules, mail);
    std::vector<RuleAdvice> all;
    for (const Rule& rule : rules.list) {
        RuleAdvice& advice = all.emplace_back();
        for (const Metric metric : fitted_metrics) fit_limit(rule, metric, habits, advice);
        find_outliers(rule, habits, advice);
    }
    return all;
}

}  // namespace mailweir::replay
