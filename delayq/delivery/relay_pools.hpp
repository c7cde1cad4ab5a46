// Keeps a pool of connections for each relay, and carries the dispatcher's deliveries over them. It lives on the loop.
#pragma once

#include <memory>

#include <boost/asio/any_io_executor.hpp>

#include "common/net/event_loop.hpp"
#include "delayq/delivery/dispatcher.hpp"
#include "delayq/delivery/relay_health.hpp"
#include "delayq/protocol/status.hpp"

namespace boost::asio {
class thread_pool;
}

namespace mailweir {

class RelayPools {
public:
    // `on_change` is called when a connection has come free, or failed.
    RelayPools(EventLoop& loop, Queue& queue, Dispatcher& dispatcher, std::function<void()> on_change);
    RelayPools(const RelayPools&) = delete;
    RelayPools& operator=(const RelayPools&) = delete;
    ~RelayPools();

    // Takes up the queue's relays. One that has not changed keeps its connections.
    void configure();
    // Starts what can start now. Returns whether it stopped early to let other work in.
    bool dispatch(TimePoint now);
    // When dispatch() will next have something to do, unless something changes before.
    std::optional<TimePoint> next_wake(TimePoint now);
    void close_connections_idle_since(TimePoint time);
    void try_relays_now();
    [[nodiscard]] RelayHealth health_of(const std::string& relay) const;
    // Connects to each relay that has no connection and was last tried before then, unless it is being left alone.
    void check_relays(TimePoint tried_before, TimePoint now);
    // In the order of the config.
    [[nodiscard]] std::vector<RelayStatus> relay_statuses() const;

private:
    class Pool;
    // It goes with the relay's name, so it outlasts a change of its settings.
    struct History {
        std::optional<Availability> availability;
        DeliveryCounts deliveries;
    };
    struct Route {
        std::string name;
        std::shared_ptr<Pool> pool;
    };

    // Threads that wait for a remote depot.
    boost::asio::any_io_executor fetchers();

    EventLoop& loop_;
    Queue& queue_;
    Dispatcher& dispatcher_;
    std::function<void()> on_change_;
    std::map<std::string, History> histories_;
    std::unique_ptr<boost::asio::thread_pool> fetchers_;
    std::vector<Route> routes_;
};

}  // namespace mailweir
