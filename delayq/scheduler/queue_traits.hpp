// QueueTraits are the few things that scheduling and delivery must do differently for one backend than for another. The
// backend sets them, so the code above it never asks which one it has. The defaults suit a queue on one node.
#pragma once

#include "common/base/time.hpp"

namespace mailweir {

struct QueueTraits {
    // Whether mail that no limit could stop is released while this node's milter is down.
    bool releases_without_limiter = true;
    // How long mail waits when the limiter cannot judge it. This is only a fallback: its return opens every gate.
    Duration wait_for_limiter = std::chrono::minutes(1);
    // Whether the schedule may have lost changes when the counter store has been down, since they share a server.
    bool shares_counter_store = false;
    // Whether timers go by this machine's clock, and so must be shifted when that is set.
    bool follows_system_clock = true;
    // If the message store is slow to ask: how many threads fetch and remove the messages of deliveries, and how many
    // more do the work of QueueThreads. With none, the scheduler's thread does it all.
    unsigned store_threads = 0;
    // How long a turn lasts unless it is renewed, if turns lapse at all.
    std::optional<Duration> lease;
};

}  // namespace mailweir
