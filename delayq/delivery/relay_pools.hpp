// RelayPools has a RelayPool for each configured relay, and sends the mail of each route to the right one. It is all
// that the sidecar sees of delivery, and may be used only on the scheduler's thread.
#pragma once

#include <memory>

#include "common/net/event_loop.hpp"
#include "delayq/delivery/dispatcher.hpp"
#include "delayq/delivery/relay_health.hpp"
#include "delayq/delivery/relays.hpp"
#include "delayq/protocol/status.hpp"

namespace mailweir {

class RelayPool;
struct RelayContext;

class RelayPools final : public Relays {
public:
    struct Services {
        EventLoop& scheduler;
        EventLoop& network;  // it must outlive the scheduler's loop, whose tasks may own connections
        Queue& queue;
        Dispatcher& dispatcher;
        std::function<void()> wake;  // called when a connection has come free or failed, so that there is a new step
        // Runs a task that uses the queue outside a step, and throws nothing.
        std::function<void(const std::function<void()>&)> guard;
    };

    explicit RelayPools(Services services);
    ~RelayPools() override;

    // Reads the relays from the queue's settings again. One that has not changed keeps its connections.
    void configure();
    void start_deliveries(TimePoint now) override;
    bool dispatch(TimePoint now) override;
    // When dispatch() will next have something to do, unless something changes before.
    std::optional<TimePoint> next_wake(TimePoint now);
    void close_connections_idle_since(TimePoint time);
    // Ends every back-off.
    void try_relays_now();
    [[nodiscard]] RelayOutages outages() const;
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
    std::size_t extra_checks_ = 0;  // how many more messages than it has connections for the next round asks about
    std::chrono::steady_clock::time_point round_began_;
};

}  // namespace mailweir
