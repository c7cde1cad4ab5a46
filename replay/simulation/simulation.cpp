#include "replay/simulation/simulation.hpp"

#include "limiter/decision/freeze.hpp"
#include "limiter/decision/judge.hpp"
#include "limiter/decision/plan.hpp"

namespace mailweir::replay {

std::string_view why_not_judged(const Rule& rule) {
    if (rule.depends_on_headers()) return "it depends on a header, which logs do not show";
    if (rule.when.listener || rule.exempt.listener) return "it depends on the listener, whose port logs do not show";
    return "";
}

Simulation::Simulation(Config config) : config_(std::move(config)) {
    std::erase_if(config_.rules.list, [](const Rule& rule) { return !why_not_judged(rule).empty(); });
    for (Rule& rule : config_.rules.list) rule.dry_run = false;
    config_.rules.directives = std::make_shared<Directives>();  // a copy of a config shares them
}

void Simulation::receive(Message message, TimePoint arrived, const Troubles& troubles) {
    run_queue_until(arrived);
    now_ = arrived;
    forget_some_idle_counters(store_, ++received_);
    config_.rules.locate(message);
    mark_bounced(config_.rules, message, store_);
    measure_demand(message, troubles);

    Tally::Noted noted;
    for (const std::optional<Refusal>& refusal : refuse_early(config_.rules, message, store_))
        if (refusal) tally_.note(refusal->counter, Fate::refused, now_, noted);
    if (message.recipients.empty()) return;

    queue_.renew_backlog_flags(now_);
    const Judgement judgement = judge(config_.rules, message, store_, now_);
    const Verdict& verdict = judgement.verdict;
    if (verdict.refusal) return tally_.note(verdict.refusal->counter, Fate::refused, now_, noted);
    if (judgement.drops_any()) keep_only(message.recipients, judgement.kept);
    if (!queue_.has_room(message, verdict, noted, now_)) return take_back(judgement, store_);
    for (const HeldRecipients& dropped : judgement.discards.held)
        tally_.note(dropped.holds.front().counter(), Fate::discarded, now_, noted);
    if (judgement.drops_all()) return;
    if (!verdict.held.empty()) queue_.hold(message, verdict, troubles, std::move(noted), now_);
    queue_.let_out(message, without(first_recipients(message.recipients.size()), verdict.all_held()), troubles);
    freeze(tally_excess(config_.rules, verdict, store_));
    freeze(queue_.take_full_backlogs());
}

void Simulation::freeze(const std::vector<CounterId>& counters) {
    for (const CounterId& counter : counters) {
        config_.rules.directives->order(freeze_by_rule(counter), now_);
        tally_.note_freeze(counter, now_);
    }
}

void Simulation::finish() {
    run_queue_until(TimePoint::max());
}

void Simulation::run_queue_until(TimePoint time) {
    for (auto due = queue_.next_due(); due && *due <= time; due = queue_.next_due()) {
        now_ = *due;
        queue_.run(now_);
        freeze(queue_.take_full_backlogs());
    }
}

void Simulation::measure_demand(const Message& message, const Troubles& troubles) {
    const Demand::Measure measure = demand_.add(message, now_, troubles);
    const Rule* last_rule = nullptr;
    for (const Demand::Use& use : measure.uses) {
        RuleTally& of_rule = tally_.rule(use.rule->name);
        if (std::exchange(last_rule, use.rule) != use.rule) {
            ++of_rule.messages;
            of_rule.make_room();
        }
        KeyTally& key = of_rule.key(use.key);
        key.overridden = use.overridden;
        for (const Metric metric : all_metrics) key.peak[metric] = std::max(key.peak[metric], use.amounts[metric]);
        for (const auto& [id, used] : use.others.others()) {
            std::uint64_t& peak = key.other_peaks[id.name()];
            peak = std::max(peak, used);
        }
    }
    for (const Rule* rule : measure.always) ++tally_.rule(rule->name).messages;
}

}  // namespace mailweir::replay
