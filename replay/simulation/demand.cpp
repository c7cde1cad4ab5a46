#include "replay/simulation/demand.hpp"

#include <algorithm>

namespace mailweir::replay {
namespace {

bool is_overridden(const Rules& rules, const Rule& rule, const std::string& key) {
    const LimitSet limits = rules.limits_for(rule, {rule.name, key});
    return limits != rule.limits && limits.finite() != rule.limits.finite();
}

StoreRequest without_limits(StoreRequest request) {
    for (Claim& claim : request.claims) {
        claim.limits = no_limits;
        if (claim.is_distinct) claim.limits.recipients = LimitId{LimitKind::distinct}.descriptor().highest;
        claim.dry_run = true;
    }
    for (ClaimGroup& group : request.groups) {
        group.held = false;
        group.held_for = group.refused_for = nobody;
    }
    return request;
}

}  // namespace

Demand::Measure Demand::add(const Message& message, TimePoint arrived, const Troubles& troubles) {
    now_ = arrived;
    forget_some_idle_counters(store_, ++added_);
    Plan plan(rules_, message, now_, [](const Rule&) { return true; }, true);
    plan.answers.run(plan.request, store_);
    const StoreOutcome outcome = store_.apply(without_limits(plan.request));
    plan.settle(outcome);

    Measure measure;
    for (std::size_t i = 0; i < plan.matches.size(); ++i) {
        const Plan::Match& match = plan.matches[i];
        if (match.recipients.empty()) continue;
        const CounterId& counter = plan.request.claims[i].counter;
        const Amounts used = outcome.claims[i].used + outcome.claims[i].cost;
        if (match.distinct != nullptr)
            measure.uses.back().others.set({LimitKind::distinct, match.distinct->name()}, used.recipients);
        else
            measure.uses.push_back(
                {match.rule, counter.key, used, {}, is_overridden(rules_, *match.rule, counter.key)});
    }
    add_outcomes(message, troubles, measure.uses);
    for (const auto& [match, key, limits] : plan.caps)
        measure.uses.push_back({match.rule,
                                key,
                                cost_of(message.size, match.recipients.size(), false),
                                {},
                                limits != match.rule->limits.on_mail()});
    for (const Plan::Match& match : plan.always)
        if (match.rule->always) measure.always.push_back(match.rule);
    for (std::size_t g = 0; g < plan.groups.size(); ++g)
        if (!outcome.groups[g].is_known) measure.strangers += plan.groups[g].recipients.size();
    return measure;
}

void Demand::add_outcomes(const Message& message, const Troubles& troubles, std::vector<Use>& uses) {
    if (std::ranges::none_of(uses, &Rule::counts_failures, &Use::rule)) return;
    record_outcomes(rules_, message, first_recipients(message.recipients.size()), troubles, store_);
    for (Use& use : uses) {
        if (!use.rule->counts_failures()) continue;
        const KeyUnderRule key{use.rule, {use.rule->name, use.key}};
        const mailweir::Outcomes outcomes = read_facts({&key, 1}, store_).front().outcomes;
        const std::vector<OutcomeCheck> checks = check_outcomes(*use.rule, use.rule->limits, outcomes);
        const LimitSet used = outcomes_used(*use.rule, checks, outcomes);
        for (const OutcomeCheck& check : checks) use.others.set(check.limit.id, used.find(check.limit.id).value_or(0));
    }
}

void forget_some_idle_counters(MemoryStore& store, std::uint64_t messages) {
    constexpr std::uint64_t messages_for_each_shard = 64;
    if (messages % messages_for_each_shard == 0)
        store.forget_idle(messages / messages_for_each_shard % MemoryStore::shard_count);
}

}  // namespace mailweir::replay
