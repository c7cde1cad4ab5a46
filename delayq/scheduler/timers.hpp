// These functions do what happens to held mail merely because time passes. Those that return a bool do one batch, and
// return whether there may be more.
#pragma once

#include "delayq/scheduler/queue.hpp"

namespace mailweir {

// Mail whose fixed hold or retry wait is over joins its lane.
bool end_timers(Queue& queue, TimePoint now);

// The clock has been set forward by this much. Fixed holds keep what was left of them, and all else is tried again.
// This is done whole, and not in batches.
void shift_timers(Queue& queue, Duration step);

// Gives up on mail that has outlived the queue's lifetime, unless it is being delivered just now.
bool expire(Queue& queue, const Busy& busy);

}  // namespace mailweir
