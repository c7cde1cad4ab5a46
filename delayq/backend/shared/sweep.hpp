// A sweep makes the shared schedule agree with the object store, which is always right. It finds mail that a dead node
// stored but never entered, and rebuilds the schedule after Redis has lost it.
#pragma once

#include "delayq/backend/shared/shared_context.hpp"

namespace mailweir {

// Enters what Redis lacks, and drops what the store lacks. Nothing is released from a new schedule until one sweep has
// come to its end. Returns whether it could read every message. Throws QueueUnavailable.
bool sweep_shared_queue(const SharedContext& context);

// Fetches a copy of the message and reads its envelope. Returns nothing if it is gone, or is damaged and now set aside.
std::optional<std::pair<Fetched, Envelope>> fetch_sound(const SharedContext& context, const std::string& file);

}  // namespace mailweir
