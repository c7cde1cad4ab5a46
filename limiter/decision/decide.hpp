// decide() gives the verdict on a new message at its end: which recipients pass, which are held, or why it is refused.
// The message is charged to all its rules in one atomic step, or refused and charged to none. Any thread may call it.
#pragma once

#include "limiter/decision/verdict.hpp"

namespace mailweir {

// With `charge` false, it only tells what would happen. If the store is unavailable, the verdict is a refusal.
Verdict decide(const Rules& rules, const Message& message, CounterStore& store, TimePoint arrived, bool charge = true);

// The same for the `discard` rules, which judge() asks first. In this verdict, `held` is the recipients to drop.
Verdict decide_discards(const Rules& rules, const Message& message, CounterStore& store, bool charge = true);

// Undoes a verdict for mail that could not be held after all: refunds its charges, forgets its new correspondents, and
// clears the backlog flags that it set.
void take_back(const Verdict& verdict, CounterStore& store);

}  // namespace mailweir
