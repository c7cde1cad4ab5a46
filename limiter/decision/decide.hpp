#pragma once

#include "limiter/decision/verdict.hpp"

namespace mailweir {

// The verdict on new mail at its end. It is charged to all its rules in one step, or refused and charged to none.
// Without a charge, it only tells what would happen.
Verdict decide(const Rules& rules, const Message& message, CounterStore& store, TimePoint arrived, bool charge = true);

// For mail that could not be held after all: it costs nothing, and nothing waits behind it.
void take_back(const Verdict& verdict, CounterStore& store);

}  // namespace mailweir
