#include "replay/simulation/peak_finder.hpp"

#include "limiter/decision/decide.hpp"
#include "limiter/decision/earning.hpp"
#include "limiter/decision/facts.hpp"
#include "replay/simulation/simulation.hpp"

namespace mailweir::replay {

PeakFinder::PeakFinder(Rules rules, std::size_t max_keys)
    : rules_(std::move(rules)), store_([this] { return now_; }, max_keys) {
    rules_.directives = std::make_shared<Directives>();
    std::erase_if(rules_.list, [](const Rule& rule) { return !rule.earn || !why_not_judged(rule).empty(); });
    for (Rule& rule : rules_.list) {
        Earning earning = rule.earn.value_or(Earning());
        earning.up_to.reset();
        earning.first_weeks.reset();
        rule = {.name = rule.name,
                .per = rule.per,
                .period = rule.period,
                .zone = rule.zone,
                .limits = rule.limits,
                .distinct = rule.distinct,
                .min_deliveries = rule.min_deliveries,
                .earn = earning,
                .when = rule.when,
                .exempt = rule.exempt,
                .dry_run = true};
    }
}

void PeakFinder::add(Message message, TimePoint arrived, const RecipientSet& left, const Troubles& troubles) {
    if (rules_.list.empty()) return;
    keep_earliest(first_, now_ = arrived);
    forget_some_idle_counters(store_, ++added_);
    rules_.locate(message);
    RecipientSet tried = first_recipients(message.recipients.size());
    std::erase_if(tried, [&](std::uint32_t to) {
        return !std::ranges::binary_search(left, to) && !troubles.contains(message.recipients[to]);
    });
    if (tried.empty()) return;
    decide(rules_, for_recipients(message, tried), store_, now_, true);
    record_outcomes(rules_, message, tried, troubles, store_);
}

std::vector<PastCharge> PeakFinder::finish(TimePoint now) {
    std::vector<PastCharge> peaks;
    if (!first_) return peaks;
    const TimePoint last = std::exchange(now_, now);
    for (std::size_t shard = 0; shard < MemoryStore::shard_count; ++shard)
        for (const CounterId& counter : store_.scan(shard).counters) {
            if (!counter.is_of_peaks()) continue;
            const WindowShape shape = peak_window_of(rules_.find(counter.of_rule().rule)->earn.value_or(Earning()));
            for (const auto& [at, amounts] : store_.read({{counter, shape}}).counters.front().window.slots())
                peaks.push_back({{counter, std::min(at, now), shape.precision, amounts}, shape.length});
        }
    for (const Rule& rule : rules_.list)
        if (const Duration covered = last - std::max(*first_, now - rule.earn.value_or(Earning()).over);
            covered > Duration())
            peaks.push_back(earning_since(rule, now - covered));
    return peaks;
}

}  // namespace mailweir::replay
