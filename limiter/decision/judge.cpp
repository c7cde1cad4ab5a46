#include "limiter/decision/judge.hpp"

#include "limiter/decision/call_for_help.hpp"
#include "limiter/decision/decide.hpp"
#include "limiter/decision/early_check.hpp"

namespace mailweir {

Judgement judge(const Rules& rules, const Message& message, CounterStore& store, TimePoint arrived,
                JudgeOptions options) {
    Judgement judgement;
    if (options.may_discard) judgement.discards = decide_discards(rules, message, store, options.charge);
    if (judgement.discards.refusal) return {.verdict = std::move(judgement.discards)};

    if (!judgement.drops_any()) {
        judgement.verdict = decide_with_call_for_help(rules, message, store, arrived, options.charge);
    } else {
        judgement.kept = without(first_recipients(message.recipients.size()), judgement.discards.all_held());
        Message rest = message;
        keep_only(rest.recipients, judgement.kept);
        if (!rest.recipients.empty())
            judgement.verdict = decide_with_call_for_help(rules, rest, store, arrived, options.charge);
    }
    const std::optional<Refusal>& refusal = judgement.verdict.refusal;
    judgement.is_deferred = refusal && refusal->code < 500 && options.may_defer;
    if (!refusal || judgement.is_deferred) return judgement;
    if (!judgement.discards.receipts.empty()) take_back(judgement.discards, store);
    return {.verdict = std::move(judgement.verdict)};
}

void take_back(const Judgement& judgement, CounterStore& store) {
    take_back(judgement.verdict, store);
    if (!judgement.discards.receipts.empty()) take_back(judgement.discards, store);
}

std::vector<std::optional<Refusal>> refuse_early(const Rules& rules, Message& message, CounterStore& store) {
    EarlyCheck check(rules, message, store);
    const std::optional<Refusal> at_mail = check.at_mail();
    std::vector<std::optional<Refusal>> refusals;
    for (std::string& recipient : std::exchange(message.recipients, {}))
        if (!refusals.emplace_back(at_mail ? at_mail : check.at_recipient(recipient)))
            message.recipients.push_back(std::move(recipient));
    return refusals;
}

}  // namespace mailweir
