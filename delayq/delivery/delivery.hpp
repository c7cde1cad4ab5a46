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
    Standing standing;
    TimePoint started;
    std::string relay;
    std::string secret;             // sent in a header, so that the milter knows the message for a release
    std::vector<Receipt> receipts;  // what the limiter has charged for it
    bool uncounted = false;         // the limiter was down, and has charged nothing
};

}  // namespace mailweir
