#include "limiter/decision/call_for_help.hpp"

#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "limiter/decision/decide.hpp"

namespace mailweir {
namespace {

// An address without a domain, such as "postmaster", is that of any internal domain.
bool is_help_address(const std::string& recipient, const Rules& rules, const Origin& origin) {
    const std::string to = normal_address(recipient, rules.addresses.tag_separators);
    return std::ranges::any_of(rules.help_addresses, [&](const std::string& address) {
        const std::string help = normal_address(address, rules.addresses.tag_separators);
        return to == help || (to.substr(0, to.rfind('@')) == help && origin.is_internal(to));
    });
}

// A rule that holds mail whatever the counters say, as for moderation, is no limit.
RecipientSet held_calls_for_help(const Rules& rules, const Message& message, const Verdict& verdict) {
    const Origin origin(message, rules.addresses);
    RecipientSet calls;
    for (const HeldRecipients& held : verdict.held)
        if (std::ranges::count(held.holds, "", &Hold::key) == 0)
            std::ranges::copy_if(held.recipients, std::back_inserter(calls), [&](std::uint32_t recipient) {
                return is_help_address(message.recipients[recipient], rules, origin);
            });
    std::ranges::sort(calls);
    return calls;
}

std::optional<Charge> charge_call(const Rules& rules, const Message& message, CounterStore& store, bool charge) {
    Claim claim{.counter = {"(help)", owner_of(message, rules.addresses)},
                .window = {std::chrono::hours(1), std::chrono::minutes(1)},
                .role = Claim::Role::meter,
                .recipients = 1};
    claim.limits.count = calls_for_help_an_hour;
    const StoreOutcome outcome = store.apply({.claims = {claim}, .charge = charge});
    return outcome.claims.front().shortfall ? std::nullopt : std::optional(outcome.charge_for(claim, 0));
}

}  // namespace

Verdict decide_with_call_for_help(const Rules& rules, const Message& message, CounterStore& store, TimePoint arrived,
                                  bool charge) {
    Verdict verdict = decide(rules, message, store, arrived, charge);
    if (verdict.held.empty() || message.user.empty()) return verdict;
    const RecipientSet calls = held_calls_for_help(rules, message, verdict);
    const std::optional<Charge> call = calls.empty() ? std::nullopt : charge_call(rules, message, store, charge);
    if (!call) return verdict;

    if (charge) take_back(verdict, store);
    const RecipientSet others = without(first_recipients(message.recipients.size()), calls);
    verdict = others.empty() ? Verdict() : decide(rules, for_recipients(message, others), store, arrived, charge);
    for (HeldRecipients& held : verdict.held) renumber(held.recipients, others);
    for (Receipt& receipt : verdict.receipts) renumber(receipt.recipients, others);
    for (DryRun& dry_run : verdict.dry_runs) renumber(dry_run.recipients, others);
    if (verdict.strangers) renumber(*verdict.strangers, others);
    if (charge) verdict.call_for_help = call;
    return verdict;
}

}  // namespace mailweir
