// Moves the shared queue's mail into this node's own, with the decisions on it and the pause.
#pragma once

#include "delayq/shared/errand.hpp"

namespace mailweir {

// Other nodes may go on sharing, or do the same. Returns how many messages it has left there. Throws SharedQueueDown.
std::uint64_t unshare(const Errand& errand);

}  // namespace mailweir
