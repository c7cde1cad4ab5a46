// This is the one place that chooses between the backends.
#pragma once

#include "delayq/backend/backend.hpp"

namespace mailweir {

// Opens the backend that the settings ask for. It logs a warning if this node has shared its queue before, and has been
// taken out of that without `unshare`.
std::unique_ptr<Backend> open_backend(const StateDir& state, const QueueSettings& settings);

}  // namespace mailweir
