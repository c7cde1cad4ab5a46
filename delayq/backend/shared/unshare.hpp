// Moves the shared queue's mail into this node's own, with the decisions on it and the pause.
#pragma once

#include "delayq/backend/shared/shared_context.hpp"
#include "limiter/controls/directive_exchange.hpp"

namespace mailweir {

// The freezes and the pause. No mail may move until this has returned true. Throws SharedQueueDown.
bool take_over_orders(const SharedContext& context, const StateDir& state, DirectiveExchange& exchange);

// Other nodes may go on sharing, or do the same. Returns how many messages it has left there. Throws SharedQueueDown.
std::uint64_t unshare(const SharedContext& context);

}  // namespace mailweir
