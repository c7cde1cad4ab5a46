// A login whose mail is frozen or waits for a limit must still be able to ask why. So a few of its messages an hour
// pass all limits and freezes, for those recipients that are in `[notify] to`. They are counted nowhere else.
#pragma once

#include "limiter/decision/verdict.hpp"

namespace mailweir {

constexpr std::uint64_t calls_for_help_an_hour = 5;

// Does what decide() does, and then lets such recipients pass if it has held them.
Verdict decide_with_call_for_help(const Rules& rules, const Message& message, CounterStore& store, TimePoint arrived,
                                  bool charge);

}  // namespace mailweir
