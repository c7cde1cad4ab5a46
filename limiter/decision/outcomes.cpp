#include "limiter/decision/outcomes.hpp"

#include "common/mail/address.hpp"
#include "limiter/decision/plan.hpp"

namespace mailweir {
namespace {

// Each outcome is charged as a recipient, and all but a delivery also as a message.
std::vector<Claim> claims_for_outcome(const Rules& rules, const Message& message, OutcomeKind kind, TimePoint at,
                                      TimePoint now) {
    const bool is_apart = kind == OutcomeKind::deferred || kind == OutcomeKind::complaint;
    const OutcomeKind counted = is_apart ? kind : OutcomeKind::failed;
    const Plan plan(rules, message, at, [&](const Rule& rule) { return rule.outcomes_counted().contains(counted); });
    std::vector<Claim> claims;
    for (const Claim& own : plan.request.claims)
        if (!own.is_distinct && own.window.lapse_of(own.window.date_of_charge(at)) > now)
            claims.push_back({.counter = own.counter.of_outcomes(counted),
                              .window = own.window,
                              .role = Claim::Role::meter,
                              .recipients = 1,
                              .paid = kind == OutcomeKind::delivered,
                              .happened = at});
    return claims;
}

Digest digest_of_recipient(const Rules& rules, const std::string& recipient) {
    return digest_of(normal_address(recipient, rules.addresses.tag_separators), rules.digest_key);
}

}  // namespace

std::uint64_t Outcomes::all() const {
    const auto found = windows.find(OutcomeKind::failed);
    return found == windows.end() ? 0 : found->second.used().recipients;
}

std::uint64_t Outcomes::number_of(OutcomeKind kind) const {
    const auto found = windows.find(kind);
    return found == windows.end() ? 0 : found->second.used().count;
}

std::optional<TimePoint> Outcomes::time_of_fewer_than(OutcomeKind kind, std::uint64_t number) const {
    const auto found = windows.find(kind);
    const auto obstacle = found == windows.end() ? std::nullopt : found->second.obstacle_to(Metric::count, number);
    return obstacle ? std::optional(shape.lapse_of(*obstacle)) : std::nullopt;
}

void record_outcome(const Rules& rules, const Message& message, OutcomeKind kind, TimePoint at, CounterStore& store,
                    bool blames_address) {
    if (kind == OutcomeKind::none) return;
    const StoreRequest request{.claims = claims_for_outcome(rules, message, kind, at, store.now())};
    if (!request.claims.empty()) store.apply(request);
    if (kind < OutcomeKind::failed || !blames_address) return;

    const Digest address = digest_of_recipient(rules, message.recipients.at(0));
    if (const std::string owner = rules.owner_to_learn(message); !owner.empty())
        store.forget({owner, TimePoint(), std::vector{address}});
    if (kind >= OutcomeKind::dead && rules.may_ask_who_bounced(message))
        store.learn(
            {std::string(bounced_of) + owner_of(message, rules.addresses), rules.correspondents, {{address, at}}});
}

void record_outcomes(const Rules& rules, const Message& message, const RecipientSet& recipients,
                     const Troubles& troubles, CounterStore& store) {
    if (!rules.follows_outcomes(message)) return;
    for (const std::uint32_t to : recipients)
        record_outcome(rules, for_recipients(message, {to}), troubles.of(message.recipients[to]), store.now(), store);
}

void take_back_outcome(const Rules& rules, const Message& message, OutcomeKind kind, TimePoint at,
                       CounterStore& store) {
    std::vector<Charge> charges;
    for (const Claim& claim : claims_for_outcome(rules, message, kind, at, store.now()))
        charges.push_back({claim.counter, claim.date_of_charge(at), claim.window.precision, cost_of(0, 1, claim.paid)});
    if (!charges.empty()) store.refund(charges);
}

void mark_bounced(const Rules& rules, Message& message, CounterStore& store) {
    if (!rules.may_ask_who_bounced(message)) return;
    std::set<std::string>& bounced = message.bounced.emplace();
    StoreRequest look{.charge = false,
                      .owner = std::string(bounced_of) + owner_of(message, rules.addresses),
                      .memory = rules.correspondents};
    for (const std::string& to : message.recipients) look.groups.push_back({.address = digest_of_recipient(rules, to)});
    try {
        const StoreOutcome outcome = store.apply(look);
        for (std::size_t i = 0; i < outcome.groups.size(); ++i)
            if (outcome.groups[i].is_known)
                bounced.insert(normal_address(message.recipients[i], rules.addresses.tag_separators));
    } catch (const StoreUnavailable&) {  // NOLINT(bugprone-empty-catch): the mail then goes by the on_failure policy
    }
}

}  // namespace mailweir
