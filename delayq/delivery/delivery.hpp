#pragma once

#include "common/smtp/transaction.hpp"
#include "delayq/scheduler/wait_queue.hpp"
#include "limiter/decision/release.hpp"

namespace mailweir {

// One attempt to hand a message, or the report that returns it, to a relay.
struct Delivery {
    Entry entry;  // as it stood when its turn came
    Turn turn;
    RecipientSet recipients;
    Standing standing;
    TimePoint started;
    std::string relay;
    std::string secret;
    std::vector<Receipt> receipts;
    bool uncounted = false;  // the limiter was down
};

}  // namespace mailweir
