// These functions turn the relay's answer into what happens to each recipient of a delivery: it is done with, tried
// again later, or given up.
#pragma once

#include "delayq/delivery/delivery.hpp"
#include "delayq/scheduler/queue.hpp"

namespace mailweir {

// The delivery's recipients that no operator has taken out of it meanwhile.
RecipientSet still_in_lane(const Entry& entry, const Delivery& delivery);

// The recipients that have got the message, or may have. Only they stay charged for.
RecipientSet reached_by(const Delivery& delivery, const TransactionResult& result);

// Whether nothing is left of the message.
bool has_delivered_all(const Delivery& delivery, const TransactionResult& result);

void log_outcome(const Queue& queue, const Delivery& delivery, const TransactionResult& result);
// Notes the queue ID under which the relay has taken the mail, if it has.
void note_passed(PassedLog& log, const Delivery& delivery, const TransactionResult& result);

// Updates the message's entry. If this throws, it can be called again.
void store_outcome(Queue& queue, const Delivery& delivery, const DeliveryResult& result, TimePoint now);

}  // namespace mailweir
