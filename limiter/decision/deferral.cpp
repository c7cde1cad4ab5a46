#include "limiter/decision/deferral.hpp"

#include <algorithm>
#include <random>

#include "limiter/decision/decide.hpp"

namespace mailweir {

Verdict deferral_of(const Message& message, Duration waited) {
    // A wait is about as long as all those before it. It varies, so that the tries of a burst spread out and use room
    // soon after it comes.
    const Duration longest = std::clamp<Duration>(waited, std::chrono::seconds(4), std::chrono::minutes(5));
    std::random_device random;
    const Duration wait(std::uniform_int_distribution(longest.count() / 2, longest.count())(random));
    const Hold hold{.rule = std::string(deferred_rule), .kind = HoldKind::fixed, .wait = wait};
    return {.held = {{first_recipients(message.recipients.size()), {hold}, true}}};
}

bool is_deferred(const std::vector<Hold>& holds) {
    const auto defers = [](const Hold& hold) { return hold.rule == deferred_rule; };
    return std::ranges::any_of(holds, defers) &&
           std::ranges::all_of(holds, [&](const Hold& hold) { return defers(hold) || hold.kind == HoldKind::frozen; });
}

ReleaseVerdict decide_deferred(const Rules& rules, const HeldMail& mail, CounterStore& store, bool charge) {
    Verdict verdict = decide(rules, mail.message, store, mail.arrived, charge);
    if (verdict.refusal && verdict.refusal->code >= 500)
        return {.stranded = "it is refused with " + verdict.refusal->reply()};
    if (verdict.refusal) return {deferral_of(mail.message, store.now() - mail.arrived)};
    // Other holds end the deferral, so they must wait for the try that charges.
    if (!charge) return {};
    // The rules that refuse charge for mail that comes in, and are not asked again about recipients that stay held. So
    // the sidecar gets no receipts with which to refund them.
    if (!verdict.held.empty())
        std::erase_if(verdict.receipts, [&](const Receipt& receipt) {
            return rules.find(receipt.charge.counter.of_rule().rule)->refuses();
        });
    const bool any_goes = verdict.all_held().size() < mail.message.recipients.size();
    return {.verdict = std::move(verdict), .charged = any_goes};
}

}  // namespace mailweir
