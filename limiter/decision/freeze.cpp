#include "limiter/decision/freeze.hpp"

#include <algorithm>

namespace mailweir {

Hold frozen_hold(const std::string& key) {
    return {std::string(freeze_rule), key, HoldKind::frozen};
}

Plan frozen_plan(const Rules& rules, const Message& message, const std::vector<std::string>& frozen_keys) {
    const Origin origin(message, rules.addresses);
    Plan plan(rules, message, [&](const Rule& rule) {
        return rule.always || std::ranges::count(frozen_keys, key_of(rule.per, origin, "")) > 0;
    });
    for (ClaimGroup& group : plan.request.groups) group.held = true;
    return plan;
}

void hold_as_frozen(Verdict& verdict, const Plan& plan, std::size_t recipients,
                    const std::vector<std::string>& frozen_keys) {
    // Add the paced holds even where there is room, so that after a thaw the message waits behind the key's older mail.
    for (std::size_t group = 0; group < verdict.held.size(); ++group) {
        std::vector<Hold>& holds = verdict.held[group].holds;
        for (const std::uint32_t i : plan.request.groups[group].claims) {
            const Rule& rule = *plan.matches[i].rule;
            if (rule.paces() && std::ranges::count(holds, rule.name, &Hold::rule) == 0)
                holds.push_back({rule.name, plan.request.claims[i].counter.key, HoldKind::paced, {}, rule.relay});
        }
    }
    if (RecipientSet rest = without(first_recipients(recipients), verdict.all_held()); !rest.empty())
        verdict.held.push_back({std::move(rest)});
    for (HeldRecipients& held : verdict.held) {
        held.limited = true;
        for (const std::string& key : frozen_keys) held.holds.push_back(frozen_hold(key));
    }
}

CounterId held_counter_of(const CounterId& counter) {
    return {counter.rule + "/held", counter.key};
}

std::vector<CounterId> tally_holds(const Rules& rules, const Verdict& verdict, CounterStore& store) {
    std::set<CounterId> holding = verdict.limits_met();
    for (const DryRun& dry_run : verdict.dry_runs) holding.insert(dry_run.counter);

    StoreRequest request;
    std::vector<const Rule*> claimants;
    for (const CounterId& counter : holding) {
        const Rule* rule = rules.find(counter.rule);
        if (rule->freeze_after == 0) continue;
        // A dry-run claim is counted whatever on_failure says.
        request.claims.push_back({.counter = held_counter_of(counter),
                                  .period = rule->period,
                                  .precision = rule->precision,
                                  .recipients = 1,
                                  .dry_run = true});
        claimants.push_back(rule);
    }
    std::vector<CounterId> due;
    if (claimants.empty()) return due;

    const StoreOutcome outcome = store.apply(request);
    for (std::size_t i = 0; i < claimants.size(); ++i) {
        const Rule& rule = *claimants[i];
        const std::uint64_t held = outcome.claims[i].used.count + 1;
        if (held == rule.freeze_after || (held > rule.freeze_after && !rule.dry_run))
            due.push_back({rule.name, request.claims[i].counter.key});
    }
    return due;
}

}  // namespace mailweir
