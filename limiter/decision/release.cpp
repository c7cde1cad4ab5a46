#include "limiter/decision/release.hpp"

#include <algorithm>
#include <map>
#include <set>

#include <fmt/format.h>

#include "common/mail/address.hpp"
#include "limiter/decision/approval.hpp"
#include "limiter/decision/deferral.hpp"
#include "limiter/decision/dry_run.hpp"
#include "limiter/decision/freeze.hpp"
#include "limiter/decision/plan.hpp"
#include "limiter/decision/provider_wait.hpp"
#include "limiter/decision/release_hours.hpp"

namespace mailweir {
namespace {

bool paces_mail(const Rule& rule, const HeldMail& mail) {
    return rule.paces() || (!rule.dry_run && std::ranges::count(mail.unmet_rules, rule.name) > 0);
}

// Nodes with queues of their own take turns for a key by this time. Owners of a shared key so take turns across nodes
// too. High mail is a period ahead and low mail a period behind, so neither keeps another node waiting for longer.
TimePoint in_line_since(const Rule& rule, const HeldMail& mail) {
    const bool names_owner =
        std::ranges::count(rule.per, mail.message.user.empty() ? KeyField::Kind::sender : KeyField::Kind::user,
                           &KeyField::kind) > 0;
    const TimePoint since = names_owner ? mail.arrived : std::max(mail.arrived, mail.last_turn);
    if (mail.level == Level::normal) return since;
    return mail.level == Level::high ? since - rule.period.length : since + rule.period.length;
}

Plan release_plan(const Rules& rules, const HeldMail& mail, const Approvals& approvals, TimePoint now) {
    // A rule's allowance is for the mail that it does not divert.
    const auto is_diverted_by = [&](const Rule& rule) {
        return rule.diverts && std::ranges::any_of(mail.holds, [&](const Hold& hold) {
                   return hold.rule == rule.name && !hold.relay.empty();
               });
    };
    const auto is_wanted = [&](const Rule& rule) {
        const bool is_unmet = std::ranges::count(mail.unmet_rules, rule.name) > 0;
        return rule.has_counters() && !approvals.lift(rule.per) &&
               (is_unmet || (rule.quarantines() && !is_diverted_by(rule)));
    };
    Plan plan(rules, mail.message, now, is_wanted, false, mail.unmet_rules);
    const std::set<CounterId> paid(mail.paid.begin(), mail.paid.end());
    std::map<CounterId, HoldKind> holds;
    std::set<CounterId> waited_out;
    for (const Hold& hold : mail.holds) {
        holds.emplace(hold.counter(), hold.kind);
        if (hold.kind == HoldKind::fixed) waited_out.insert({hold.rule, hold.key});
    }
    plan.level = mail.level;
    for (std::size_t i = 0; i < plan.matches.size(); ++i) {
        Claim& claim = plan.request.claims[i];
        if (!claim.is_distinct) claim.in_line_since = in_line_since(*plan.matches[i].rule, mail);
        const auto hold = holds.find(claim.counter);
        const bool held_here = hold != holds.end();
        // A fixed hold is served once for its rule, whichever of the rule's limits caused it.
        const bool served = claim.role == Claim::Role::capped && waited_out.contains(claim.counter.of_rule());
        claim.paid = paid.contains(claim.counter);
        claim.has_turn = held_here && hold->second == HoldKind::paced;
        if (mail.by_operator || served) claim.role = Claim::Role::tally;
    }
    return plan;
}

// Paced mail waits while its rule lacks a source. The first read changes the rule, which has the mail asked about
// again.
std::vector<Hold> holds_for_sources(const Rules& rules, const std::vector<Hold>& holds) {
    std::vector<Hold> waiting;
    for (const Hold& hold : holds)
        if (const Rule* rule = rules.find(hold.rule);
            hold.kind == HoldKind::paced && rule != nullptr && rule->paces() && rule->lacks_source())
            waiting.emplace_back(hold).wait = std::chrono::minutes(1);
    return waiting;
}

// Returns nothing unless the mail is paced, and a provider that it lacks is likely to be known soon.
std::optional<ReleaseVerdict> verdict_to_stay_in_line(const std::optional<WithProviders>& completed) {
    if (!completed || !completed->is_awaited || completed->mail.by_operator) return std::nullopt;
    const HeldMail& mail = completed->mail;
    std::vector<Hold> holds;
    for (const Hold& hold : mail.holds)
        if (hold.kind == HoldKind::paced) holds.emplace_back(hold).wait = std::chrono::milliseconds(20);
    if (holds.empty()) return std::nullopt;
    return ReleaseVerdict{
        .verdict = {.held = {{first_recipients(mail.message.recipients.size()), std::move(holds), true}}}};
}

// Tells whether held recipients are still under a pace, or have been freed from it on purpose.
class Paces {
public:
    Paces(const Rules& rules, const Message& message, const Plan& plan)
        : rules_(rules), message_(message), plan_(plan) {
        for (std::size_t i = 0; i < plan.matches.size(); ++i)
            for (const std::uint32_t recipient : plan.matches[i].recipients)
                if (plan.matches[i].rule->paces()) claims_.emplace(recipient, i);
    }

    // Returns why mail with these holds must not go on by itself, or "". One paced recipient is enough, since the
    // others may be held only to travel with it.
    [[nodiscard]] std::string why_lost(const RecipientSet& recipients, const std::vector<Hold>& holds,
                                       const std::vector<std::string>& unmet_rules) const {
        const bool is_paced = std::ranges::any_of(recipients, [&](std::uint32_t recipient) {
            const auto [first, last] = claims_.equal_range(recipient);
            return std::any_of(first, last, [&](const auto& found) { return answers_for(found.second, holds); });
        });
        if (!message_.unresolved.empty()) return "";  // which rules apply is not known yet
        for (const Hold& hold : holds) {
            if (hold.kind != HoldKind::paced || std::ranges::count(unmet_rules, hold.rule) > 0) continue;
            const Rule* rule = rules_.find(hold.rule);
            if (rule == nullptr) return fmt::format("rule {} is gone", hold.rule);
            if (!rule->paces()) return fmt::format("rule {} no longer paces mail", hold.rule);
            if (!is_paced && rule->applies_at(plan_.now) && !rule->lacks_source() &&
                !is_exempt_by_source(*rule, recipients))
                return fmt::format("rule {} no longer limits it, and no other does", hold.rule);
        }
        return "";
    }

private:
    // A panel that adds a customer to such a list means it, and nobody would be there to release stranded mail.
    [[nodiscard]] bool is_exempt_by_source(const Rule& rule, const RecipientSet& recipients) const {
        if (rule.exempt.sources().empty()) return false;
        const Origin origin(message_, rules_.addresses);
        const Condition exempt = rule.exempt.of_sources();
        const auto is_exempt = [&](std::uint32_t at) {
            return exempt.tally_for(origin, normal_address(message_.recipients[at], rules_.addresses.tag_separators))
                .any;
        };
        return exempt.tally(origin, true).any || std::ranges::all_of(recipients, is_exempt);
    }

    // To write "unlimited" for the rule that holds the mail, or for its key, is an operator's word. An override that
    // has gone is not, and nor is it that some other rule has no limit for the key.
    [[nodiscard]] bool answers_for(std::size_t i, const std::vector<Hold>& holds) const {
        const Claim& claim = plan_.request.claims[i];
        const Rule& rule = *plan_.matches[i].rule;
        const auto hold = std::ranges::find(holds, rule.name, &Hold::rule);
        // A rule that asks who is known may well not apply. That is as meant only for mail that it has held so.
        if (rule.whom() != everybody && (hold == holds.end() || hold->whom != rule.whom())) return false;
        if (claim.limits != no_limits) return true;
        if (hold == holds.end()) return false;
        if (!hold->by_override) return true;
        return rule.has_override_for(claim.counter.key) ||
               rules_.directives->override_for(claim.counter, rule.per, values_in(claim.counter.key));
    }

    const Rules& rules_;
    const Message& message_;
    const Plan& plan_;
    std::multimap<std::uint32_t, std::size_t> claims_;  // of the pacing rules, by recipient
};

// Returns why, for each recipient for which a pacing rule will never have room.
std::map<std::uint32_t, std::string> recipients_that_never_fit(const Plan& plan) {
    std::map<std::uint32_t, std::string> reasons;
    for (std::size_t i = 0; i < plan.matches.size(); ++i) {
        const Rule* rule = plan.matches[i].rule;
        const bool paces = plan.request.claims[i].role == Claim::Role::paced && !rule->dry_run;
        if (const auto metric = paces && plan.is_settled(*rule) ? plan.never_fits(i) : std::nullopt)
            for (const std::uint32_t recipient : plan.matches[i].recipients)
                reasons.emplace(recipient, fmt::format("it will never fit the {} of rule {}",
                                                       LimitId::of(*metric).name(), rule->name));
    }
    return reasons;
}

// Returns the claims that had room for the held recipients, and would lose it to other mail while those wait. Each
// comes with a value, if it is distinct.
std::map<std::uint32_t, Digest> claims_to_reserve(const StoreRequest& request, const StoreOutcome& outcome) {
    std::map<std::uint32_t, Digest> chosen;
    for (std::size_t group = 0; group < request.groups.size(); ++group) {
        const std::vector<std::uint32_t>& blockers = outcome.groups[group].blockers;
        const auto is_paced = [&](std::uint32_t i) { return request.claims[i].role == Claim::Role::paced; };
        if (blockers.empty() || !std::ranges::all_of(blockers, is_paced)) continue;
        Duration wait{};
        for (const std::uint32_t i : blockers)
            wait = std::max(wait, outcome.claims[i].shortfall.value_or(Shortfall()).wait);
        for (std::size_t place = 0; place < request.groups[group].claims.size(); ++place) {
            const std::uint32_t i = request.groups[group].claims[place];
            const Claim& claim = request.claims[i];
            const auto is_outranked = [&](std::uint32_t blocker) {
                const Claim& other = request.claims[blocker];
                return std::tie(other.window.length, other.counter) < std::tie(claim.window.length, claim.counter);
            };
            if (is_paced(i) && claim.has_turn && outcome.claims[i].flagged && !outcome.claims[i].shortfall &&
                wait <= claim.window.length && std::ranges::all_of(blockers, is_outranked))
                chosen.emplace(i, request.groups[group].value_at(place));
        }
    }
    return chosen;
}

std::vector<Charge> reserve_room(const StoreRequest& request, const StoreOutcome& outcome, CounterStore& store) {
    StoreRequest reservation{.size = request.size, .queued = true};
    for (const auto& [i, value] : claims_to_reserve(request, outcome)) {
        reservation.groups.push_back({1, {static_cast<std::uint32_t>(reservation.claims.size())}, false, {value}});
        Claim& claim = reservation.claims.emplace_back(request.claims[i]);
        claim.whom = everybody;
        claim.paid = claim.paid || outcome.claims[i].cost.count > 0;
    }
    std::vector<Charge> reserved;
    if (reservation.claims.empty()) return reserved;
    try {
        const StoreOutcome made = store.apply(reservation);
        for (std::size_t i = 0; i < made.claims.size(); ++i)
            if (made.claims[i].cost != Amounts()) reserved.push_back(made.charge_for(reservation.claims[i], i));
    } catch (const StoreUnavailable&) {  // NOLINT(bugprone-empty-catch): the verdict stands, and has been charged
    }
    return reserved;
}

// Returns the verdict on mail that is stranded, or waits for a source or for its hours.
std::optional<ReleaseVerdict> verdict_without_store(const Rules& rules, const HeldMail& mail, const Plan& plan) {
    const RecipientSet all = first_recipients(mail.message.recipients.size());
    if (std::vector<Hold> holds = holds_for_sources(rules, mail.holds); !holds.empty())
        return ReleaseVerdict{.verdict = {.held = {{all, std::move(holds), true}}}};
    if (std::string reason = Paces(rules, mail.message, plan).why_lost(all, mail.holds, mail.unmet_rules);
        !reason.empty())
        return ReleaseVerdict{.stranded = std::move(reason)};
    if (const auto unfit = recipients_that_never_fit(plan); !unfit.empty())
        return ReleaseVerdict{.stranded = unfit.begin()->second};
    if (std::vector<Hold> holds = holds_for_hours(rules.release_hours, mail.holds, plan.now); !holds.empty())
        return ReleaseVerdict{.verdict = {.held = {{all, std::move(holds), true}}}};
    return std::nullopt;
}

}  // namespace

ReleaseVerdict decide_release(const Rules& rules, const HeldMail& asked, CounterStore& store, bool charge) {
    const std::optional<WithProviders> completed = with_providers(rules, asked, store.now());
    const HeldMail& mail = completed ? completed->mail : asked;
    if (!mail.reserved.empty()) store.refund(mail.reserved);
    if (!mail.by_operator && !rules.frozen_keys_of(mail.message).empty()) return {.outdated = true};
    if (!mail.by_operator && is_deferred(mail.holds)) return decide_deferred(rules, mail, store, charge);
    const Approvals approvals(*rules.directives, mail.message, mail.arrived, rules.addresses);
    // The sidecar has yet to learn of the approval, and then asks again.
    if (std::ranges::any_of(mail.holds, [&](const Hold& hold) { return approvals.lift(hold); }) && !mail.by_operator)
        return {.outdated = true};
    if (auto verdict = verdict_to_stay_in_line(completed)) return std::move(*verdict);
    Plan plan = release_plan(rules, mail, approvals, store.now());
    if (!mail.by_operator) {
        if (auto verdict = verdict_without_store(rules, mail, plan)) return std::move(*verdict);
        plan.refuse_if_never_fits([&](const Rule& rule) { return paces_mail(rule, mail); });
    }
    plan.adjust_limits(rules, store, mail.holds);
    if (charge) add_late_mail_claims(plan, mail.holds);
    plan.request.charge = charge;
    plan.request.arrived = mail.arrived;
    plan.request.queued = true;
    StoreOutcome outcome;
    try {
        outcome = plan.allot(store);
    } catch (const StoreUnavailable&) {
        return {.undecided = true};
    }
    if (outcome.refused && outcome.in_doubt) return {.undecided = true};
    if (outcome.refused) return {.stranded = recipients_that_never_fit(plan).begin()->second};
    ReleaseVerdict release{plan.verdict_of(outcome)};
    release.verdict.join_equal_holds();
    stretch_provider_waits(release.verdict.held, plan.now - mail.arrived);
    add_holds_for_hours(rules.release_hours, release.verdict.held, plan.now);
    // The hours of a rule that held it before still apply.
    for (HeldRecipients& held : release.verdict.held)
        held.limited = held.limited || std::ranges::any_of(mail.holds, [&](const Hold& hold) {
                           return rules.release_hours.has(hold.rule);
                       });
    const bool holds_all = release.verdict.all_held().size() == mail.message.recipients.size();
    release.charged = charge && !holds_all;
    if (release.charged) tally_dry_runs(rules, mail.message, release.verdict, store);
    if (!release.verdict.held.empty() && (charge || holds_all))
        release.reserved = reserve_room(plan.request, outcome, store);
    return release;
}

std::vector<std::string> why_stranded(const Rules& rules, const HeldParts& held, TimePoint now) {
    const std::optional<WithProviders> completed = with_providers(rules, held.mail, now);
    const HeldMail& mail = completed ? completed->mail : held.mail;
    const Approvals approvals(*rules.directives, mail.message, mail.arrived, rules.addresses);
    const Plan plan = release_plan(rules, mail, approvals, now);
    const auto unfit = recipients_that_never_fit(plan);
    const Paces paces(rules, mail.message, plan);
    std::vector<std::string> reasons;
    for (const HeldRecipients& part : held.parts) {
        std::string& reason =
            reasons.emplace_back(paces.why_lost(part.recipients, approvals.left_of(part.holds), part.unmet_rules));
        for (const std::uint32_t recipient : part.recipients)
            if (reason.empty() && unfit.contains(recipient)) reason = unfit.at(recipient);
    }
    return reasons;
}

}  // namespace mailweir
