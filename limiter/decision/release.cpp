#include "limiter/decision/release.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "limiter/decision/plan.hpp"

namespace mailweir {
namespace {

Plan release_plan(const Rules& rules, const HeldMail& mail) {
    Plan plan(rules, mail.message, [](const Rule& rule) { return !rule.refuses() && !rule.always; });
    const std::set<CounterId> paid(mail.paid.begin(), mail.paid.end());
    for (Claim& claim : plan.request.claims) {
        const auto hold = std::ranges::find(mail.holds, claim.counter, &Hold::counter);
        const bool held_here = hold != mail.holds.end();
        const bool served = held_here && hold->kind == HoldKind::fixed && claim.role == Claim::Role::capped;
        claim.paid = paid.contains(claim.counter);
        claim.has_turn = held_here && hold->kind == HoldKind::paced;
        if (mail.by_operator || served) claim.role = Claim::Role::tally;
    }
    return plan;
}

std::string stranded_reason(const Rules& rules, const HeldMail& mail, const Plan& plan) {
    if (mail.by_operator) return "";
    for (const Hold& hold : mail.holds) {
        if (hold.kind != HoldKind::paced) continue;
        const Rule* rule = rules.find(hold.rule);
        if (rule == nullptr) return fmt::format("rule {} is gone", hold.rule);
        if (!rule->paces()) return fmt::format("rule {} no longer paces mail", hold.rule);
    }
    for (std::size_t i = 0; i < plan.matches.size(); ++i)
        if (plan.matches[i].rule->paces())
            if (const auto metric = plan.never_fits(i))
                return fmt::format("it will never fit the {} of rule {}", name_of(*metric), plan.matches[i].rule->name);
    return "";
}

}  // namespace

ReleaseVerdict decide_release(const Rules& rules, const HeldMail& mail, CounterStore& store, bool charge) {
    if (!mail.by_operator && !rules.frozen_keys_of(mail.message).empty()) return {.frozen = true};
    Plan plan = release_plan(rules, mail);
    if (std::string reason = stranded_reason(rules, mail, plan); !reason.empty()) return {{}, std::move(reason)};
    plan.request.charge = charge;
    plan.request.arrived = mail.arrived;
    plan.request.queued = true;
    try {
        return {plan.verdict_of(store.apply(plan.request)), ""};
    } catch (const StoreUnavailable&) {
        return {.undecided = true};
    }
}

std::string why_stranded(const Rules& rules, const HeldMail& mail) {
    return stranded_reason(rules, mail, release_plan(rules, mail));
}

}  // namespace mailweir
