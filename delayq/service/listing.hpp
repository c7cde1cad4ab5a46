// This turns an entry into the Listing that operators see: one state, the next time that it will be tried, and why it
// waits.
#pragma once

#include "delayq/delivery/relay_health.hpp"
#include "delayq/protocol/requests.hpp"
#include "delayq/scheduler/queue.hpp"

namespace mailweir {

// Returns what the envelope alone tells of these recipients.
Listing listing_of_envelope(const Entry& entry, const RecipientSet& recipients);

// The listing covers only these recipients of the message. Mail that waits only for a relay that is down is listed as
// retrying.
Listing listing_of(const Entry& entry, const RecipientSet& recipients, Queue& queue, const RelayOutages& outages,
                   TimePoint now);

}  // namespace mailweir
