// A RelayPool keeps the SMTP connections to one relay, and runs the dispatcher's deliveries over them as coroutines on
// the sidecar's loop. It opens a connection only when a message could go, and at most one at a time. Its coroutines
// keep it alive, so a reload that replaces the pool lets them finish.
#pragma once

#include <boost/asio/thread_pool.hpp>

#include "common/net/event_loop.hpp"
#include "delayq/delivery/dispatcher.hpp"
#include "delayq/delivery/relay_connection.hpp"
#include "delayq/delivery/relay_health.hpp"
#include "delayq/protocol/status.hpp"

namespace mailweir {

// What is known of a relay by its name. It outlasts a change of the relay's settings.
struct RelayHistory {
    RelayHealth health;
    DeliveryCounts deliveries;
};

// What all pools work with.
struct RelayContext {
    EventLoop& loop;
    Queue& queue;
    Dispatcher& dispatcher;
    std::function<void()> on_change;  // called when a connection has come free or failed
    std::map<std::string, RelayHistory> histories;
    std::unique_ptr<boost::asio::thread_pool> fetch_threads;  // started at the first fetch that needs them
};

class RelayPool : public std::enable_shared_from_this<RelayPool> {
public:
    RelayPool(RelayContext& context, Relay relay);

    [[nodiscard]] const Relay& relay() const { return relay_; }
    void set_relay(Relay relay) { relay_ = std::move(relay); }
    [[nodiscard]] const RelayHealth& health() const { return history_.health; }
    [[nodiscard]] RelayStatus status() const;

    // Gives one message of the route its turn, and returns whether another may follow at once.
    bool advance(const std::string& route, TimePoint now);
    // Ends the back-off from a relay that is down or has refused a further connection.
    void try_now();
    // Connects, to learn whether the relay is up, if it is unused and was last tried before that time.
    void check(TimePoint tried_before, TimePoint now);
    void close_idle_since(TimePoint time);

private:
    struct Idle {
        RelayConnection connection;
        TimePoint since;
    };

    void close_longest_idle();
    RelayConnection take_idle(std::vector<std::string> twins);
    void spawn(Task<void> task);
    void start_connecting();
    Task<void> connect(std::shared_ptr<RelayPool> keep_alive);
    Task<void> deliver(std::shared_ptr<RelayPool> keep_alive, RelayConnection connection,
                       std::shared_ptr<const Delivery> delivery);
    Task<void> open_twin(RelayConnection& connection, const Delivery& delivery, TransactionResult& result) const;
    Task<Fetched> fetch(const Entry& entry) const;
    Task<std::optional<Outgoing>> prepare(const Delivery& delivery, bool to_twin, TransactionResult& result) const;
    void update_health(const std::function<void(RelayHealth&, TimePoint)>& change);

    RelayContext& context_;
    Queue& queue_ = context_.queue;
    Relay relay_;
    RelayHistory& history_;
    std::vector<Idle> idle_;  // the longest idle first
    unsigned delivering_ = 0;
    bool connecting_ = false;
    TimePoint crowded_until_;  // until then, no further connection is opened while one is in use
    TimePoint last_tried_;
};

}  // namespace mailweir
