#include "limiter/decision/forwards.hpp"

#include "common/mail/address.hpp"

namespace mailweir {

bool counts_forwards(const Rule& rule) {
    return rule.has_counters() && rule.quarantines() && rule.hold == HoldKind::paced &&
           std::ranges::all_of(rule.per, &KeyField::is_destination);
}

void charge_forward(const Rules& rules, const Forward& forward, CounterStore& store) {
    const ValueOfField value_of = [&](const KeyField& field) {
        if (field.kind == KeyField::Kind::provider) return forward.provider;
        if (field.kind == KeyField::Kind::recipient) return forward.recipient;
        return std::string(field.kind == KeyField::Kind::recipient_domain ? domain_of(forward.recipient) : "");
    };
    const TimePoint now = store.now();
    StoreRequest request;
    for (const Rule& rule : rules.list) {
        if (!counts_forwards(rule) || !rule.may_apply_to(value_of) || !rule.applies_at(now)) continue;
        const auto key = key_of(rule.per, value_of);
        if (!key || forward.at + rule.period.length < now) continue;
        Claim claim{.counter = {rule.name, *key},
                    .window = rule.window_at(now),
                    .role = Claim::Role::meter,
                    .recipients = 1,
                    .paid = forward.is_further_copy};
        request.claims.push_back(claim);
        claim.counter = claim.counter.of_unreserved();
        if (rule.reserve > 0) request.claims.push_back(claim);
    }
    if (!request.claims.empty()) store.apply(request);
}

}  // namespace mailweir
