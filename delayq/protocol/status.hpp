// The sidecar reports its state in a SidecarStatus, for `mailweir status` and the metrics. Counts are since its start.
#pragma once

#include "common/base/availability.hpp"
#include "delayq/model/totals.hpp"

namespace mailweir {

// Delivery attempts, by outcome. One whose recipients had different outcomes counts under each.
struct DeliveryCounts {
    std::uint64_t released = 0;
    std::uint64_t returned = 0;  // reports that the relay took
    std::uint64_t deferred = 0;
    std::uint64_t refused = 0;
};
BOOST_DESCRIBE_STRUCT(DeliveryCounts, (), (released, returned, deferred, refused))

struct RelayStatus {
    std::string name;
    std::string address;
    std::optional<Availability> availability;  // nothing until a first try has ended
    bool connecting = false;
    unsigned busy_connections = 0;
    unsigned idle_connections = 0;
    unsigned max_connections = 0;
    DeliveryCounts deliveries;
};
BOOST_DESCRIBE_STRUCT(RelayStatus, (),
                      (name, address, availability, connecting, busy_connections, idle_connections, max_connections,
                       deliveries))

struct SharedStatus {
    std::string url;
    Availability schedule;
    Availability messages;
    bool rebuilding = false;
    bool unsharing = false;
    bool has_stuck_mail = false;  // some mail cannot be moved or read, though Redis and the object store are up
    bool is_full = false;         // new mail waits on this node, because Redis has reached its maxmemory
    std::uint64_t damaged = 0;
    // messages yet to be moved to the shared queue or, while unsharing, back from it
    std::optional<std::uint64_t> to_move;
};
BOOST_DESCRIBE_STRUCT(SharedStatus, (),
                      (url, schedule, messages, rebuilding, unsharing, has_stuck_mail, is_full, damaged, to_move))

struct SidecarStatus {
    TimePoint started;
    bool paused = false;
    std::uint64_t expired = 0;
    std::uint64_t will_expire = 0;  // by the last forecast
    Totals totals;
    std::vector<RelayStatus> relays;
    std::optional<SharedStatus> shared;
    bool knows_totals = true;
    bool has_unstored_outcomes = false;
    std::string history_trouble;
    std::uint64_t damaged = 0;
    std::vector<std::string> losses;  // as current_losses() has them
    Backlog deleted;                  // that can still be restored; it has no oldest
};
BOOST_DESCRIBE_STRUCT(SidecarStatus, (),
                      (started, paused, expired, will_expire, totals, relays, shared, knows_totals,
                       has_unstored_outcomes, history_trouble, damaged, losses, deleted))

struct AskSidecarStatus {
    static constexpr std::string_view name = "status";
    using Reply = SidecarStatus;
    // Relays that have not been tried for this long are tried now. The reply does not wait for that.
    std::optional<Duration> max_age;
};
BOOST_DESCRIBE_STRUCT(AskSidecarStatus, (), (max_age))

}  // namespace mailweir
