#include "limiter/decision/decide.hpp"

#include "limiter/decision/freeze.hpp"
#include "limiter/decision/plan.hpp"
#include "limiter/decision/refusal.hpp"

namespace mailweir {

namespace {

// Whether the rule tells mail to wait for room. A message that can never fit such a rule is refused for good instead.
bool promises_room(const Rule& rule) {
    return rule.paces() || (rule.action == Action::tempfail && !rule.dry_run);
}

std::vector<DrainedCounter> new_backlog_flags(const Plan& plan, const StoreOutcome& outcome, TimePoint arrived) {
    std::vector<DrainedCounter> flags;
    for (std::size_t i = 0; i < plan.matches.size(); ++i)
        if (plan.matches[i].rule->paces() && outcome.claims[i].shortfall && !outcome.claims[i].flagged)
            flags.push_back({plan.request.claims[i].counter, arrived});
    return flags;
}

}  // namespace

Verdict decide(const Rules& rules, const Message& message, CounterStore& store, TimePoint arrived, bool charge) {
    const std::vector<std::string> frozen = rules.frozen_keys_of(message);
    Plan plan =
        frozen.empty() ? Plan(rules, message, [](const Rule&) { return true; }) : frozen_plan(rules, message, frozen);
    const std::vector<Claim>& claims = plan.request.claims;
    std::optional<Refusal> refusal;
    const auto refuse = [&](const Plan::Match& match, Refusal reason) {
        if (match.rule->depends_on_recipient())
            reason = naming_recipient(std::move(reason), message.recipients[match.recipients.back()]);
        keep_strictest(refusal, std::move(reason));
    };

    for (const Plan::Match& match : plan.always)
        if (match.rule->refuses() && !match.rule->dry_run) refuse(match, refusal_always(*match.rule));
    for (std::size_t i = 0; i < claims.size(); ++i)
        if (const auto metric = promises_room(*plan.matches[i].rule) ? plan.never_fits(i) : std::nullopt)
            refuse(plan.matches[i], refusal_for_size(claims[i], message.size, *metric));

    // Mail that is refused already is still checked against the counters, without a charge, since one of them may
    // refuse it more strictly.
    plan.request.charge = charge && !refusal;
    if (plan.request.charge) plan.request.arrived = arrived;
    if (plan.request.charge && frozen.empty()) add_offer_claims(plan);
    StoreOutcome outcome;
    try {
        outcome = store.apply(plan.request);
    } catch (const StoreUnavailable&) {
        return {refusal.value_or(refusal_for_lack_of_store())};
    }
    for (std::size_t i = 0; outcome.refused && i < plan.matches.size(); ++i)
        if (const auto& shortfall = outcome.claims[i].shortfall; shortfall && !claims[i].dry_run)
            refuse(plan.matches[i],
                   refusal_for_lack_of_room(*plan.matches[i].rule, claims[i], message.size, *shortfall));

    Verdict verdict = plan.verdict_of(outcome);
    if (!frozen.empty()) hold_as_frozen(verdict, plan, message.recipients.size(), frozen);
    if (refusal)
        verdict.held.clear();
    else
        note_offers(verdict, plan, outcome);
    verdict.refusal = std::move(refusal);
    verdict.new_backlog_flags = new_backlog_flags(plan, outcome, arrived);
    return verdict;
}

void take_back(const Verdict& verdict, CounterStore& store) {
    std::vector<Charge> refunds = refunds_for(verdict.receipts, {});
    refunds.insert(refunds.end(), verdict.offers.begin(), verdict.offers.end());
    store.refund(refunds);
    store.clear_backlog_flags(verdict.new_backlog_flags);
}

}  // namespace mailweir
