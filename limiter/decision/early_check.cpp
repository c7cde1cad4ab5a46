#include "limiter/decision/early_check.hpp"

#include "common/mail/address.hpp"
#include "limiter/decision/plan.hpp"
#include "limiter/decision/refusal.hpp"

namespace mailweir {

EarlyCheck::EarlyCheck(const Rules& rules, const Message& envelope, CounterStore& store)
    : rules_(rules), origin_(envelope, rules.addresses), store_(store) {
    // The sendmail command has no client to tell, and Postfix strands its mail on a refusal at RCPT.
    if (envelope.local) return;
    for (const Rule& rule : rules.list)
        if (rule.may_refuse_early() && rule.applies_to(origin_, false)) refusing_rules_.push_back(&rule);
}

std::optional<Refusal> EarlyCheck::at_mail() {
    return check(std::nullopt);
}

std::optional<Refusal> EarlyCheck::at_recipient(std::string_view recipient) {
    if (refusing_rules_.empty()) return std::nullopt;
    return check(normal_address(recipient, origin_.options->tag_separators));
}

std::optional<Refusal> EarlyCheck::check(const std::optional<std::string>& recipient) {
    std::optional<Refusal> refusal;
    // the client's SIZE= cannot be trusted, so assume the smallest message
    StoreRequest request{.size = 1, .charge = false};
    std::vector<const Rule*> claimants;
    for (const Rule* rule : refusing_rules_) {
        if (recipient ? !rule->applies_to_recipient(*recipient) : rule->depends_on_recipient()) continue;
        if (rule->always) {
            keep_strictest(refusal, refusal_always(*rule));
        } else if (auto claim = claim_of(rules_, *rule, origin_, recipient.value_or(""))) {
            claim->recipients = recipients_so_far_[claim->counter] + 1;
            request.claims.push_back(std::move(*claim));
            claimants.push_back(rule);
        }
    }
    // The store may guess if only the sender's limits and a first recipient are in question: should it guess wrong, the
    // message gets the same refusal at its end.
    request.may_guess = std::ranges::none_of(claimants, &Rule::depends_on_recipient) &&
                        std::ranges::all_of(request.claims, [](const Claim& claim) { return claim.recipients == 1; });
    if (!is_known_to_fit(request))
        if (auto lack = ask_store(request, claimants)) keep_strictest(refusal, std::move(*lack));
    if (recipient && !refusal)
        for (const Claim& claim : request.claims) ++recipients_so_far_[claim.counter];
    return refusal;
}

bool EarlyCheck::is_known_to_fit(const StoreRequest& request) const {
    return std::ranges::all_of(request.claims, [&](const Claim& claim) {
        const auto seen = seen_used_.find(claim.counter);
        return seen != seen_used_.end() &&
               !first_excess(seen->second, cost_of(request.size, claim.recipients, false), claim.limits);
    });
}

std::optional<Refusal> EarlyCheck::ask_store(const StoreRequest& request, const std::vector<const Rule*>& claimants) {
    StoreOutcome outcome;
    try {
        outcome = store_.apply(request);
    } catch (const StoreUnavailable&) {
        return refusal_for_lack_of_store();
    }
    std::optional<Refusal> refusal;
    for (std::size_t i = 0; i < claimants.size(); ++i) {
        const Claim& claim = request.claims[i];
        if (!request.may_guess) seen_used_[claim.counter] = outcome.claims[i].used;
        if (const auto& shortfall = outcome.claims[i].shortfall)
            keep_strictest(refusal, refusal_for_lack_of_room(*claimants[i], claim, request.size, *shortfall));
    }
    return refusal;
}

}  // namespace mailweir
