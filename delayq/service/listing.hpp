#pragma once

#include "delayq/delivery/relay_health.hpp"
#include "delayq/protocol/requests.hpp"
#include "delayq/scheduler/queue.hpp"

namespace mailweir {

// By a relay's name.
using HealthOfRelay = std::function<RelayHealth(const std::string&)>;

// These recipients of the message, as an operator sees them.
Listing listing_of(const Entry& entry, const RecipientSet& recipients, Queue& queue, const HealthOfRelay& health_of,
                   TimePoint now);

}  // namespace mailweir
