#include "limiter/decision/freeze.hpp"

#include <algorithm>
#include <cmath>
#include <map>

#include "limiter/decision/usage.hpp"

namespace mailweir {
namespace {

bool reaches_freeze_backlog(const Rules& rules, const CounterId& counter, const WaitingMail& waiting) {
    const Rule& rule = *rules.find(counter.rule);
    if (!waiting.is_stalled) return waiting.amounts.count >= rule.freeze_backlog;

    // A sender within its limits fills them at most once in each period that its mail has touched.
    const Amounts limits = rules.limits_for(rule, counter, values_in(counter.key));
    const auto periods = (waiting.newest - waiting.oldest) / rule.period.length + (rule.period.unit ? 2 : 1);
    double within_limits = 1;  // as a share of the mail
    for (const Metric metric : all_metrics)
        if (limits[metric] != unlimited && waiting.amounts[metric] > 0)
            within_limits = std::min(within_limits, static_cast<double>(limits[metric]) * static_cast<double>(periods) /
                                                        static_cast<double>(waiting.amounts[metric]));
    const double excess = static_cast<double>(waiting.amounts.count) * (1 - within_limits);
    return std::round(excess) >= static_cast<double>(rule.freeze_backlog);
}

}  // namespace

Hold frozen_hold(const std::string& key) {
    return {std::string(freeze_rule), key, HoldKind::frozen};
}

Directive freeze_by_rule(const CounterId& counter) {
    return {.kind = Directive::Kind::freeze, .counter = {counter.rule, key_as_typed(counter.key)}, .in_force = true};
}

bool applies_while_frozen(const Rule& rule, const Origin& origin, const std::vector<std::string>& frozen_keys) {
    if (!rule.has_counters()) return true;
    // A frozen key's own limit drops nothing, since an operator has yet to see which of its mail is genuine.
    return !rule.discards() && std::ranges::count(frozen_keys, key_of(rule.per, origin, "")) > 0;
}

Plan frozen_plan(const Rules& rules, const Message& message, TimePoint now,
                 const std::vector<std::string>& frozen_keys) {
    const Origin origin(message, rules.addresses);
    Plan plan(rules, message, now,
              [&](const Rule& rule) { return !rule.discards() && applies_while_frozen(rule, origin, frozen_keys); });
    for (ClaimGroup& group : plan.request.groups) group.held = true;
    return plan;
}

void hold_as_frozen(Verdict& verdict, const Plan& plan, const Rules& rules, const Message& message,
                    const std::vector<std::string>& frozen_keys) {
    // Add the paced holds even where there is room, so that after a thaw the message waits behind the key's older mail.
    for (std::size_t group = 0; group < verdict.held.size(); ++group) {
        std::vector<Hold>& holds = verdict.held[group].holds;
        for (const std::uint32_t i : plan.request.groups[group].claims)
            if (const Rule& rule = *plan.matches[i].rule;
                rule.paces() && std::ranges::count(holds, rule.name, &Hold::rule) == 0)
                holds.push_back(plan.hold_by(i, {}));
    }
    if (RecipientSet rest = without(first_recipients(message.recipients.size()), verdict.all_held()); !rest.empty())
        verdict.held.push_back({std::move(rest)});
    const Origin origin(message, rules.addresses);
    std::vector<std::string> unmet_rules;
    // Every release meets the quarantine rules in any case.
    for (const Rule& rule : rules.list)
        if (!rule.quarantines() && !applies_while_frozen(rule, origin, frozen_keys) && rule.applies_to(origin, true) &&
            rule.applies_at(plan.now))
            unmet_rules.push_back(rule.name);
    for (HeldRecipients& held : verdict.held) {
        held.limited = true;
        held.unmet_rules = unmet_rules;
        for (const std::string& key : frozen_keys) held.holds.push_back(frozen_hold(key));
    }
}

CounterId offer_counter_of(const CounterId& counter) {
    return {counter.rule + "/offered", counter.key};
}

// It is stored under the name that it has in format 1.
CounterId excess_counter_of(const CounterId& counter) {
    return {counter.rule + "/held", counter.key};
}

void add_offer_claims(Plan& plan) {
    std::vector<Claim>& claims = plan.request.claims;
    std::map<std::uint32_t, std::uint32_t> listed;  // the offers that groups must list, by the rule's own claim
    for (std::uint32_t i = 0; i < plan.matches.size(); ++i) {
        if (plan.matches[i].rule->freeze_after == 0) continue;
        // A refusing claim is charged for held recipients too, and as a dry run only for those that fit.
        Claim offer = claims[i];
        offer.counter = offer_counter_of(offer.counter);
        offer.role = Claim::Role::refusing;
        offer.dry_run = true;
        if (offer.needs_groups())
            listed[i] = static_cast<std::uint32_t>(claims.size());
        else
            offer.recipients = static_cast<std::uint32_t>(plan.matches[i].recipients.size());
        claims.push_back(std::move(offer));
    }
    for (ClaimGroup& group : plan.request.groups) {
        for (std::size_t place = group.claims.size(); place-- > 0;) {
            const auto offer = listed.find(group.claims[place]);
            if (offer == listed.end()) continue;
            group.claims.push_back(offer->second);
            if (!group.values.empty()) group.values.push_back(group.value_at(place));
        }
    }
}

void note_offers(Verdict& verdict, const Plan& plan, const StoreOutcome& outcome, CounterStore& store) {
    const std::vector<Claim>& claims = plan.request.claims;
    std::vector<CounterId>& past_limit = verdict.offered_past_limit;
    std::vector<Charge> in_doubt;
    for (std::size_t own = 0, offer = plan.matches.size(); offer < claims.size(); ++own) {
        const Rule& rule = *plan.matches[own].rule;
        if (rule.freeze_after == 0) continue;
        const StoreOutcome::OfClaim& result = outcome.claims[offer];
        const bool counts = !is_in_doubt(rule, claims[own].counter.key, plan.doubts);
        if (counts && result.shortfall && std::ranges::count(past_limit, claims[own].counter.of_rule()) == 0)
            past_limit.push_back(claims[own].counter.of_rule());
        if (result.cost != Amounts{})
            (counts ? verdict.offers : in_doubt)
                .push_back({claims[offer].counter, claims[offer].dated.value_or(outcome.now), claims[offer].precision,
                            result.cost, result.values});
        ++offer;
    }
    if (!in_doubt.empty()) store.refund(in_doubt);
}

std::vector<CounterId> tally_excess(const Rules& rules, const Verdict& verdict, CounterStore& store) {
    StoreRequest request;
    std::vector<const Rule*> claimants;
    for (const CounterId& counter : verdict.offered_past_limit) {
        const Rule* rule = rules.find(counter.rule);
        // A dry-run claim is counted whatever on_failure says.
        Claim& claim = request.claims.emplace_back(claim_under(*rule, excess_counter_of(counter), store.now()));
        claim.recipients = 1;
        claim.dry_run = true;
        claimants.push_back(rule);
    }
    std::vector<CounterId> due;
    if (claimants.empty()) return due;

    const StoreOutcome outcome = store.apply(request);
    for (std::size_t i = 0; i < claimants.size() && !outcome.in_doubt; ++i) {
        const Rule& rule = *claimants[i];
        const std::uint64_t excess = outcome.claims[i].used.count + 1;
        if (excess == rule.freeze_after || (excess > rule.freeze_after && !rule.dry_run))
            due.push_back({rule.name, request.claims[i].counter.key});
    }
    return due;
}

BacklogVerdict judge_backlog(const Rules& rules, const CounterId& counter, const WaitingMail& waiting,
                             CounterStore& store) {
    const Rule* rule = rules.find(counter.rule);
    if (rule == nullptr || rule->freeze_backlog == 0 || !reaches_freeze_backlog(rules, counter, waiting))
        return BacklogVerdict::leave;
    // A backlog that has room is waiting for a relay or for the end of a pause. Room in bytes may be too little for it.
    const auto has_room = [](const Usage& row) { return !row.full && !is_in_bytes(row.metric); };
    const bool is_draining = rule->paces() && !rules.release_hours.next_opening(rule->name, store.now()) &&
                             std::ranges::all_of(usage_of(rules, store, {&counter, 1}), has_room);
    if (is_in_doubt(*rule, counter.key, {.store = !store.doubt().empty()})) return BacklogVerdict::in_doubt;
    return is_draining ? BacklogVerdict::leave : BacklogVerdict::freeze;
}

}  // namespace mailweir
