#include "limiter/decision/decide.hpp"

#include "limiter/decision/freeze.hpp"
#include "limiter/decision/learning.hpp"
#include "limiter/decision/plan.hpp"
#include "limiter/decision/refusal.hpp"
#include "limiter/decision/release_hours.hpp"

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

// Gathers the reasons to refuse a message.
class Objections {
public:
    Objections(const Plan& plan, const Message& message) : plan_(plan), message_(message) {}

    // Those that hold whatever the counters say, of the rules that are known to apply.
    void add_certain() {
        for (const Plan::Match& match : plan_.always)
            if (match.rule->refuses() && !match.rule->dry_run && plan_.is_settled(*match.rule))
                add(match, refusal_always(*match.rule));
        for (const Plan::Cap& cap : plan_.caps)
            if (const auto refusal = refusal_by_cap(cap, message_.size, cap.match.recipients.size(), plan_.now, false))
                add(cap.match, *refusal);
        for (std::size_t i = 0; i < plan_.matches.size(); ++i) {
            const Rule& rule = *plan_.matches[i].rule;
            if (const auto metric = promises_room(rule) && plan_.is_settled(rule) ? plan_.never_fits(i) : std::nullopt)
                add(plan_.matches[i], refusal_for_size(rule, plan_.request.claims[i], message_.size, *metric));
        }
    }

    void add_lack_of_room(const StoreOutcome& outcome) {
        for (std::size_t i = 0; i < plan_.matches.size(); ++i) {
            if (outcome.claims[i].shortfall && !plan_.matches[i].rule->dry_run)
                add(plan_.matches[i], refusal_for_lack_of_room(plan_, outcome, i));
        }
    }

    [[nodiscard]] bool any() const { return !reasons_.empty(); }
    [[nodiscard]] std::optional<Refusal> strictest(const Rules& rules) const {
        return strictest_refusal(reasons_, rules, plan_.doubts);
    }

private:
    void add(const Plan::Match& match, Refusal reason) {
        if (match.rule->depends_on_recipient())
            reason = naming_recipient(std::move(reason), message_.recipients[match.recipients.back()]);
        reasons_.push_back(std::move(reason));
    }

    const Plan& plan_;
    const Message& message_;
    std::vector<Refusal> reasons_;
};

}  // namespace

Verdict decide(const Rules& rules, const Message& message, CounterStore& store, TimePoint arrived, bool charge) {
    const std::vector<std::string> frozen = rules.frozen_keys_of(message);
    Plan plan = frozen.empty() ? Plan(rules, message, store.now(), std::not_fn(&Rule::discards), true)
                               : frozen_plan(rules, message, store.now(), frozen);
    plan.adjust_limits(rules, store);
    Objections objections(plan, message);
    objections.add_certain();
    plan.refuse_if_never_fits(promises_room);

    // Mail that is refused already is still checked against the counters, without a charge, since one of them may
    // refuse it more strictly.
    plan.request.charge = charge && !objections.any();
    if (plan.request.charge) plan.request.arrived = arrived;
    if (plan.request.charge && frozen.empty()) add_offer_claims(plan);
    StoreOutcome outcome;
    try {
        outcome = plan.allot(store);
    } catch (const StoreUnavailable&) {
        plan.doubts.store = true;
        return {objections.strictest(rules).value_or(refusal_for_lack_of_store())};
    }
    if (outcome.refused) {
        objections.add_certain();
        objections.add_lack_of_room(outcome);
    }

    Verdict verdict = plan.verdict_of(outcome);
    if (!frozen.empty()) hold_as_frozen(verdict, plan, rules, message, frozen);
    if (objections.any())
        verdict.held.clear();
    else
        note_offers(verdict, plan, outcome, store);
    if (plan.request.charge) mark_holds_behind_late_mail(verdict, plan, outcome, store);
    verdict.join_equal_holds();
    add_holds_for_hours(rules.release_hours, verdict.held, plan.now);
    verdict.refusal = objections.strictest(rules);
    verdict.new_backlog_flags = new_backlog_flags(plan, outcome, arrived);
    return verdict;
}

Verdict decide_discards(const Rules& rules, const Message& message, CounterStore& store, bool charge) {
    if (std::ranges::none_of(rules.list, &Rule::discards)) return {};
    const std::vector<std::string> frozen = rules.frozen_keys_of(message);
    Plan plan(rules, message, store.now(), [&](const Rule& rule) {
        return rule.discards() &&
               (frozen.empty() || applies_while_frozen(rule, Origin(message, rules.addresses), frozen));
    });
    plan.adjust_limits(rules, store);
    plan.request.charge = charge;
    try {
        Verdict verdict = plan.verdict_of(plan.allot(store));
        verdict.join_equal_holds();
        for (const HeldRecipients& dropped : verdict.held) {
            if (!std::ranges::all_of(dropped.holds, &Hold::doubtful)) continue;
            take_back(verdict, store);
            return {refusal_for_doubt(dropped.holds.front().counter().of_rule())};
        }
        return verdict;
    } catch (const StoreUnavailable&) {
        return {refusal_for_lack_of_store()};
    }
}

void take_back(const Verdict& verdict, CounterStore& store) {
    std::vector<Charge> refunds = refunds_for(verdict.receipts, {});
    refunds.insert(refunds.end(), verdict.offers.begin(), verdict.offers.end());
    if (verdict.call_for_help) refunds.push_back(*verdict.call_for_help);
    store.refund(refunds);
    store.clear_backlog_flags(verdict.new_backlog_flags);
    unlearn(verdict, store);
}

}  // namespace mailweir
