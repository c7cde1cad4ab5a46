// A Delivery is one attempt to hand a message, or the report that returns it, to a relay. The Dispatcher makes it, and
// it does not change afterwards.
#pragma once

#include "common/smtp/transaction.hpp"
#include "delayq/scheduler/wait_queue.hpp"
#include "limiter/decision/release.hpp"

namespace mailweir {

struct Delivery {
    Entry entry;  // as it stood when its turn came
    Turn turn;
    RecipientSet recipients;
    Standing standing;  // of the first part that it is for, with the holds of them all
    TimePoint started;
    std::string relay;
    std::string report_to;          // the recipient, if it is a report
    std::string secret;             // sent in a header, so that the milter knows the message for a release
    std::vector<Receipt> receipts;  // what the limiter has charged for it
    bool uncounted = false;         // the limiter was down, and has charged nothing
};

struct DeliveryResult : TransactionResult {
    bool is_unreadable = false;  // the message could not be fetched just now, so the relay has not seen it
    bool is_removed = false;     // all its recipients have it, and it has been removed from the message store
};

}  // namespace mailweir
