// These functions do what happens to held mail merely because time passes.
#pragma once

#include "delayq/scheduler/queue.hpp"

namespace mailweir {

// Mail whose fixed hold or retry wait is over joins its lane. This does one batch, and returns whether there may be
// more.
bool end_timers(Queue& queue, TimePoint now);

// The clock has been set forward by this much. Fixed holds keep what was left of them, and all else is tried again.
// This is done whole, and not in batches.
void shift_timers(Queue& queue, Duration step);

// Returns one batch of the mail that has outlived its lifetime, and is not being delivered just now.
std::vector<Entry> outlived_entries(Queue& queue, const BusyMail& busy);
// Gives up on that mail.
void expire(Queue& queue, std::vector<Entry>& entries);

}  // namespace mailweir
