// put_back() returns to the wait queue those recipients of a turn that the limiter has not let go.
#pragma once

#include "delayq/delivery/delivery.hpp"
#include "delayq/scheduler/queue.hpp"

namespace mailweir {

// The gate at which this lane of the turn stood.
const CounterId& gate_in(const Turn& turn, const Lane& lane);

// The answer's positions must be those in the message. Recipients that an operator or a freeze has taken out of their
// lane since the limiter was asked are left as they are.
void put_back(Queue& queue, const Delivery& delivery, const ReleaseVerdict& answer, TimePoint now);

}  // namespace mailweir
