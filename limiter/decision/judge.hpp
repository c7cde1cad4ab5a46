// judge() takes a new message through all steps from its end to the verdict. The milter, `explain`, `replay` and the
// simulation all use it, so they cannot disagree. Any thread may call it.
#pragma once

#include <optional>
#include <vector>

#include "limiter/decision/verdict.hpp"

namespace mailweir {

// What becomes of a new message. Unless it is refused, it has been charged to all its rules.
struct Judgement {
    // The `discard` rules come first, in a step of their own, so that they can drop single recipients and still count
    // what another rule holds. Here, `held` is the recipients to drop.
    Verdict discards;
    RecipientSet kept;  // the others; it is filled in only if some are dropped
    // The other rules' verdict, or the refusal of the whole message. Its positions are among the kept recipients.
    Verdict verdict;
    bool is_deferred = false;  // the verdict is a tempfail, but the discards stand: see deferral.hpp

    [[nodiscard]] bool drops_any() const { return !discards.held.empty(); }
    [[nodiscard]] bool drops_all() const { return drops_any() && kept.empty(); }
};

struct JudgeOptions {
    bool charge = true;       // if not, it only tells what would happen
    bool may_discard = true;  // if not, the `discard` rules are left out
    bool may_defer = false;   // the caller can keep a message that is tempfailed, and have it judged again later
};

// If the store is unavailable, the verdict is a refusal.
Judgement judge(const Rules& rules, const Message& message, CounterStore& store, TimePoint arrived,
                JudgeOptions options = {});

// Undoes a judgement on mail that could not be held after all.
void take_back(const Judgement& judgement, CounterStore& store);

// Plays the MTA's part in the early check, for those who have the whole envelope at once. Returns the refusal that each
// recipient would get at MAIL or RCPT, and takes those that get one out of the message.
std::vector<std::optional<Refusal>> refuse_early(const Rules& rules, Message& message, CounterStore& store);

}  // namespace mailweir
