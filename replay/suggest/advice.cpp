#include "replay/suggest/advice.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "replay/simulation/demand.hpp"

namespace mailweir::replay {
namespace {

// Returns whether any amount is more than this many times its limit.
bool is_past(const LimitSet& amounts, const LimitSet& limits, std::uint64_t times = 1) {
    return std::ranges::any_of(
        limits.finite(), [&](const Limit& limit) { return amounts.find(limit.id).value_or(0) > times * limit.amount; });
}

void raise_peak(LimitSet& peak, const Demand::Use& use) {
    for (const auto& [id, limit] : use.rule->limits.finite())
        if (const std::uint64_t amount = use.amount_of(id); amount > peak.find(id).value_or(0)) peak.set(id, amount);
}

// What a key has sent, and how it has behaved while it was past the rules' own limits.
struct Habit {
    std::map<const Rule*, LimitSet> peaks;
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

Habits habits_in(const Rules& rules, const Recording& mail, const OnProgress& on_progress) {
    Habits habits{.span = mail.span()};
    Demand demand(rules, default_max_keys);
    mail.play("Fitting", on_progress, [&](const Message& message, TimePoint arrived) {
        const Demand::Measure measure = demand.add(message, arrived);
        std::set<Habit*> past_limit;
        for (const Demand::Use& use : measure.uses) {
            Habit& habit = habits.by_key[use.key];
            raise_peak(habit.peaks[use.rule], use);
            const auto is_exceeded = [&](const Limit& limit) { return use.amount_of(limit.id) > limit.amount; };
            if (std::ranges::any_of(use.rule->limits.finite(), is_exceeded)) past_limit.insert(&habit);
        }
        for (Habit* habit : past_limit) habit->note_past_limit(arrived, message.recipients.size(), measure.strangers);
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

void fit_limit(const Rule& rule, const Limit& own, const Habits& habits, RuleAdvice& advice) {
    std::vector<std::uint64_t> peaks;
    for (const auto& [key, habit] : habits.by_key)
        if (const auto peak = habit.peaks.find(&rule); peak != habit.peaks.end())
            peaks.push_back(peak->second.find(own.id).value_or(0));
    std::ranges::sort(peaks);
    peaks.erase(std::ranges::upper_bound(peaks, std::max(own.amount, 4 * percentile_of(peaks, 90))), peaks.end());
    const std::uint64_t usual = percentile_of(peaks, 99);
    advice.usual_peak.set(own.id, std::max<std::uint64_t>(usual, 1));
    // Logs that are hardly longer than the period do not show its peaks.
    const std::uint64_t lowest = habits.span < 2 * rule.period.length ? own.amount : own.amount / 2;
    const std::uint64_t for_all = std::max(with_headroom(usual), rounded_up(percentile_of(peaks, 100)));
    advice.limits.set(own.id, usual > own.amount ? std::min(with_headroom(usual), own.id.descriptor().highest)
                                                 : std::clamp(for_all, lowest, own.amount));
}

void find_outliers(const Rule& rule, const Habits& habits, RuleAdvice& advice) {
    for (const auto& [key, habit] : habits.by_key) {
        const auto found = habit.peaks.find(&rule);
        if (found == habit.peaks.end()) continue;
        const LimitSet& peak = found->second;
        if (!is_past(peak, advice.limits, habit.recurs_through(habits.span) ? 1 : 2)) continue;
        Outlier outlier{key, peak, {}, habit.has_a_list()};
        for (const auto& [id, amount] : advice.limits.finite())
            outlier.limits.set(id,
                               std::clamp(with_headroom(peak.find(id).value_or(0)), amount, id.descriptor().highest));
        advice.outliers.push_back(std::move(outlier));
    }
    std::ranges::stable_sort(advice.outliers, std::greater(), &Outlier::peak);
}

}  // namespace

bool Outlier::is_past_cap(const Rule& rule, const LimitSet& floor) const {
    return !rule.earn || (rule.earn->up_to && is_past(peak, floor, *rule.earn->up_to));
}

std::vector<RuleAdvice> advise(const Rules& rules, const Recording& mail, const OnProgress& on_progress) {
    const Habits habits = habits_in(rules, mail, on_progress);
    std::vector<RuleAdvice> all;
    for (const Rule& rule : rules.list) {
        RuleAdvice& advice = all.emplace_back();
        for (const Limit& own : rule.limits.finite()) fit_limit(rule, own, habits, advice);
        find_outliers(rule, habits, advice);
    }
    return all;
}

}  // namespace mailweir::replay
