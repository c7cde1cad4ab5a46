#include "limiter/decision/freeze.hpp"

#include <algorithm>
#include <cmath>

#include "limiter/decision/reserve.hpp"
#include "limiter/decision/usage.hpp"

namespace mailweir {
namespace {

// Returns the part of the waiting mail that the key's limits would have held in any case.
Amounts excess_of(const WaitingMail& waiting, const Rule& rule, const Amounts& limits) {
    if (!waiting.is_stalled) return waiting.amounts;
    // A sender within its limits fills them at most once in each period that its mail has touched.
    const auto periods = (waiting.newest - waiting.oldest) / rule.period.length + (rule.period.unit ? 2 : 1);
    double within_limits = 1;  // as a share of the mail
    for (const Metric metric : all_metrics)
        if (limits[metric] != unlimited && waiting.amounts[metric] > 0)
            within_limits = std::min(within_limits, static_cast<double>(limits[metric]) * static_cast<double>(periods) /
                                                        static_cast<double>(waiting.amounts[metric]));
    Amounts excess;
    for (const Metric metric : all_metrics)
        excess[metric] =
            static_cast<std::uint64_t>(std::round(static_cast<double>(waiting.amounts[metric]) * (1 - within_limits)));
    return excess;
}

// Returns the key's limits with what it has earned.
Amounts limits_of(const Rules& rules, const CounterId& counter, CounterStore& store) {
    const KeyUnderRule key{
        .rule = rules.find(counter.rule), .counter = counter, .wants_age = false, .wants_outcomes = false};
    return full_limits(rules, key, read_facts({&key, 1}, store).front(), store.now()).limits.on_mail();
}

// Whether the key's limits will not have room for all this mail within the lifetime of mail that comes now.
bool outlasts_lifetime(const Amounts& mail, const Rules& rules, const CounterId& counter, const Amounts& limits,
                       CounterStore& store) {
    const Rule& rule = *rules.find(counter.rule);
    // Mail does not age outside its release_hours, nor under the other kinds of hold.
    if (rule.hold != HoldKind::paced || rule.release_hours) return false;
    CounterReadings readings = store.read({{counter, rule.window_at(store.now())}});
    Window& window = readings.counters.front().window;
    auto whole_periods = static_cast<std::uint64_t>(rules.lifetime / rule.period.length);
    if (const auto unit = rule.period.unit) {
        whole_periods = 0;
        for (TimePoint end = readings.now; (end = rule.zone.end_of(*unit, end)) <= readings.now + rules.lifetime;)
            ++whole_periods;
    } else {
        window.forget_until(readings.now + rules.lifetime % rule.period.length - rule.period.length);
    }
    Amounts beyond = limits;
    beyond -= window.used();
    Amounts rest = mail;
    rest -= beyond;
    return std::ranges::any_of(all_metrics, [&](Metric metric) {
        return rest[metric] > 0 && (rest[metric] - 1) / limits[metric] >= whole_periods;
    });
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

void add_offer_claims(Plan& plan) {
    for (std::uint32_t i = 0; i < plan.matches.size(); ++i) {
        if (plan.matches[i].rule->freeze_after == 0 || plan.matches[i].is_for_reserve) continue;
        const Claim& own = plan.request.claims[i];
        plan.add_twin_claim(i, own.counter.of_offers(), Claim::Role::meter, Amounts(own.limits));
    }
}

void add_late_mail_claims(Plan& plan, const std::vector<Hold>& holds) {
    for (std::uint32_t i = 0; i < plan.matches.size(); ++i) {
        const Rule& rule = *plan.matches[i].rule;
        if (!rule.freeze_backlog || rule.dry_run || plan.matches[i].distinct != nullptr ||
            plan.matches[i].is_for_reserve)
            continue;
        const CounterId& own = plan.request.claims[i].counter;
        const auto is_own_excess = [&](const Hold& hold) {
            return hold.rule == own.rule && hold.key == own.key && !hold.stalled;
        };
        if (std::ranges::none_of(holds, is_own_excess))
            plan.add_twin_claim(i, own.of_late_mail(), Claim::Role::tally, no_limits);
    }
}

void mark_holds_behind_late_mail(Verdict& verdict, const Plan& plan, const StoreOutcome& outcome, CounterStore& store) {
    if (verdict.held.empty()) return;
    std::vector<std::size_t> full;
    std::vector<CounterQuery> queries;
    for (std::size_t i = 0; i < plan.matches.size(); ++i) {
        const auto& shortfall = outcome.claims[i].shortfall;
        if (!plan.matches[i].rule->freeze_backlog || plan.matches[i].is_for_reserve || !shortfall || !shortfall->metric)
            continue;
        full.push_back(i);
        queries.push_back({plan.request.claims[i].counter.of_rule().of_late_mail(), plan.request.claims[i].window});
    }
    if (queries.empty()) return;

    const CounterReadings readings = store.read(queries);
    for (std::size_t q = 0; q < full.size(); ++q) {
        const Claim& claim = plan.request.claims[full[q]];
        const Amounts& late = readings.counters[q].window.used();
        Amounts on_time = outcome.claims[full[q]].used;
        on_time -= late;
        const Amounts cost = cost_of(plan.request.size, plan.matches[full[q]].recipients.size(), false);
        // It is not known which values came late, so any late mail may be what has filled a limit on values.
        if (late == Amounts() || (!claim.is_distinct && first_excess(on_time, cost, claim.limits))) continue;
        for (HeldRecipients& held : verdict.held)
            for (Hold& hold : held.holds) hold.stalled = hold.stalled || hold.counter() == claim.counter;
    }
}

void note_offers(Verdict& verdict, const Plan& plan, const StoreOutcome& outcome, CounterStore& store) {
    const std::vector<Claim>& claims = plan.request.claims;
    std::vector<CounterId>& past_limit = verdict.offered_past_limit;
    std::vector<Charge> in_doubt;
    for (std::size_t own = 0, offer = plan.matches.size(); offer < claims.size(); ++own) {
        const Rule& rule = *plan.matches[own].rule;
        if (rule.freeze_after == 0 || plan.matches[own].is_for_reserve) continue;
        const StoreOutcome::OfClaim& result = outcome.claims[offer];
        const bool counts = !is_in_doubt(rule, claims[own].counter.key, plan.doubts);
        if (counts && result.shortfall && std::ranges::count(past_limit, claims[own].counter.of_rule()) == 0)
            past_limit.push_back(claims[own].counter.of_rule());
        if (result.cost != Amounts{})
            (counts ? verdict.offers : in_doubt).push_back(outcome.charge_for(claims[offer], offer));
        ++offer;
    }
    if (!in_doubt.empty()) store.refund(in_doubt);
}

std::vector<CounterId> tally_excess(const Rules& rules, const Verdict& verdict, CounterStore& store) {
    StoreRequest request;
    std::vector<const Rule*> claimants;
    for (const CounterId& counter : verdict.offered_past_limit) {
        const Rule* rule = rules.find(counter.rule);
        request.claims.push_back({counter.of_excess(), rule->window_at(store.now()), no_limits, Claim::Role::meter, 1});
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

bool reaches(const Amounts& mail, const Amounts& freeze_backlog) {
    return std::ranges::any_of(all_metrics, [&](Metric metric) { return mail[metric] >= freeze_backlog[metric]; });
}

bool would_freeze_by(const Amounts& more, const Amounts& before, const Rules& rules, const CounterId& counter,
                     CounterStore& store) {
    const Rule& rule = *rules.find(counter.rule);
    if (!rule.freeze_backlog || reaches(before, *rule.freeze_backlog)) return false;
    const Amounts limits = limits_of(rules, counter, store);
    if (outlasts_lifetime(before, rules, counter, limits, store)) return false;
    return reaches(before + more, *rule.freeze_backlog) ||
           outlasts_lifetime(before + more, rules, counter, limits, store);
}

BacklogVerdict judge_backlog(const Rules& rules, const CounterId& counter, const WaitingMail& waiting,
                             CounterStore& store) {
    const Rule* rule = rules.find(counter.rule);
    if (rule == nullptr || !rule->freeze_backlog) return BacklogVerdict::leave;
    const Amounts limits = limits_of(rules, counter, store);
    const Amounts excess = excess_of(waiting, *rule, limits);
    if (!reaches(excess, *rule->freeze_backlog) && !outlasts_lifetime(excess, rules, counter, limits, store))
        return BacklogVerdict::leave;
    // A backlog that has room is waiting for a relay or for the end of a pause. Room in bytes may be too little for it.
    const auto has_room = [&](const Usage& row) {
        const bool leaves_only_reserve = rule->reserve > 0 && row.used >= unreserved_part(row.limit, rule->reserve);
        return !row.full && !leaves_only_reserve && !row.id.is_in_bytes();
    };
    const bool is_draining = rule->paces() && !rules.release_hours.next_opening(rule->name, store.now()) &&
                             std::ranges::all_of(usage_of(rules, store, {&counter, 1}), has_room);
    if (is_in_doubt(*rule, counter.key, {.store = !store.doubt().empty()})) return BacklogVerdict::in_doubt;
    return is_draining ? BacklogVerdict::leave : BacklogVerdict::freeze;
}

}  // namespace mailweir
