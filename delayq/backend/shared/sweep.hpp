// Makes the shared schedule agree with the object store, which is the truth.
#pragma once

#include "delayq/backend/shared/shared_context.hpp"

namespace mailweir {

// Enters what Redis lacks, and drops what the store lacks. Nothing is released from a new schedule until one sweep has
// come to its end. Returns whether it could read all. Throws SharedQueueDown.
bool sweep(const SharedContext& context);

// A copy of the message with its envelope; nothing if it is gone, or damaged and now set aside.
std::optional<std::pair<Fetched, Envelope>> fetch_sound(const SharedContext& context, const std::string& file);

}  // namespace mailweir
