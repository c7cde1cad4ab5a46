// This turns an entry into the Listing that operators see: one state, the next time that it will be tried, and why it
// waits.
#pragma once

#include "delayq/delivery/relay_health.hpp"
#include "delayq/protocol/requests.hpp"
#include "delayq/scheduler/queue.hpp"

namespace mailweir {

// Tells whether the relay of this name is down. Mail that waits only for such a relay is listed as retrying.
using OutageOfRelay = std::function<std::optional<RelayOutage>(const std::string&)>;

// The listing covers only these recipients of the message.
Listing listing_of(const Entry& entry, const RecipientSet& recipients, Queue& queue, const OutageOfRelay& outage_of,
                   TimePoint now);

}  // namespace mailweir
