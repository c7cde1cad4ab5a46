#include "limiter/early_look.hpp"

#include "common/address.hpp"
#include "limiter/plan.hpp"
#include "limiter/refusal.hpp"

namespace mailweir {

EarlyLook::EarlyLook(const Rules& rules, const Message& envelope, CounterStore& store)
    : origin_(envelope, rules.addresses), store_(store) {
    // The sendmail command has no client to tell, and Postfix strands its mail on a refusal at RCPT.
    if (envelope.local) return;
    for (const Rule& rule : rules.list)
        if (rule.guards_door() && !rule.dry_run && !rule.depends_on_headers() && rule.applies_to(origin_, false))
            doors_.push_back(&rule);
}

std::optional<Refusal> EarlyLook::at_mail() {
    return look(std::nullopt);
}

std::optional<Refusal> EarlyLook::at_recipient(std::string_view recipient) {
    if (doors_.empty()) return std::nullopt;
    return look(normal_address(recipient, origin_.options->tag_separators));
}

std::optional<Refusal> EarlyLook::look(const std::optional<std::string>& recipient) {
    std::optional<Refusal> refusal;
    StoreRequest request{.size = 1, .charge = false};  // the client's SIZE= is only a claim
    std::vector<const Rule*> claimants;
    for (const Rule* rule : doors_) {
        if (recipient ? !rule->applies_to_recipient(*recipient) : rule->depends_on_recipient()) continue;
        if (rule->always) {
            keep_strictest(refusal, refusal_always(*rule));
        } else if (auto claim = claim_of(*rule, origin_, recipient.value_or(""))) {
            claim->recipients = recipients_so_far_[claim->counter] + 1;
            request.claims.push_back(std::move(*claim));
            claimants.push_back(rule);
        }
    }
    if (request.claims.empty()) return refusal;

    const StoreOutcome outcome = store_.apply(request);
    for (std::size_t i = 0; i < claimants.size(); ++i)
        if (const auto& shortfall = outcome.claims[i].shortfall)
            keep_strictest(refusal,
                           refusal_for_lack_of_room(*claimants[i], request.claims[i], request.size, *shortfall));
    if (recipient && !refusal)
        for (const Claim& claim : request.claims) ++recipients_so_far_[claim.counter];
    return refusal;
}

}  // namespace mailweir
