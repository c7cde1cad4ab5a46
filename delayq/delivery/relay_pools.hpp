// RelayPools has a RelayPool for each configured relay, and sends the mail of each route to the right one. It is all
// that the sidecar sees of delivery, and may be used only on the sidecar's loop.
#pragma once

#include <memory>

#include "common/net/event_loop.hpp"
#include "delayq/delivery/dispatcher.hpp"
#include "delayq/delivery/relay_health.hpp"
#include "delayq/protocol/status.hpp"

namespace mailweir {

class RelayPool;
struct RelayContext;

class RelayPools {
public:
    // `on_change` is called when a connection has come free or failed, and dispatch() may have more to do.
    RelayPools(EventLoop& loop, Queue& queue, Dispatcher& dispatcher, std::function<void()> on_change);
    RelayPools(const RelayPools&) = delete;
    RelayPools& operator=(const RelayPools&) = delete;
    ~RelayPools();

    // Reads the relays from the queue's settings again. One that has not changed keeps its connections.
    void configure();
    // Starts the deliveries that can start now. Returns whether it stopped early to let other work in.
    bool dispatch(TimePoint now);
    // When dispatch() will next have something to do, unless something changes before.
    std::optional<TimePoint> next_wake(TimePoint now);
    void close_connections_idle_since(TimePoint time);
    // Ends every back-off.
    void try_relays_now();
    [[nodiscard]] std::optional<RelayOutage> outage_of(const std::string& relay) const;
    // Connects to each relay that has no connection and was last tried before that time, unless it is in a back-off.
    void check_relays(TimePoint tried_before, TimePoint now);
    // They are in the order of the config.
    [[nodiscard]] std::vector<RelayStatus> relay_statuses() const;

private:
    struct Route {
        std::string name;
        std::shared_ptr<RelayPool> pool;
    };

    std::unique_ptr<RelayContext> context_;
    std::vector<Route> routes_;
};

}  // namespace mailweir
