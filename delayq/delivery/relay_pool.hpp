// A RelayPool keeps the SMTP connections to one relay. It lives on the scheduler's thread, and lends a connection to
// the network thread while that opens it or runs a Transfer over it. It opens a connection only when a message could
// go, and at most one at a time. Work that is under way keeps it alive, so a reload that replaces the pool lets that
// finish.
#pragma once

#include "delayq/delivery/dispatcher.hpp"
#include "delayq/delivery/relay_health.hpp"
#include "delayq/delivery/relay_pools.hpp"
#include "delayq/delivery/transfer.hpp"
#include "delayq/protocol/status.hpp"

namespace mailweir {

// What is known of a relay by its name. It outlasts a change of the relay's settings.
struct RelayHistory {
    RelayHealth health;
    DeliveryCounts deliveries;
};

// What all pools work with.
struct RelayContext : RelayPools::Services {
    std::map<std::string, RelayHistory> histories;
    std::unique_ptr<boost::asio::thread_pool> transfer_threads;  // if the queue's traits ask for any
};

class RelayPool : public std::enable_shared_from_this<RelayPool> {
public:
    RelayPool(RelayContext& context, Relay relay);

    [[nodiscard]] const Relay& relay() const { return relay_; }
    void set_relay(Relay relay) { relay_ = std::move(relay); }
    [[nodiscard]] const RelayHealth& health() const { return history_.health; }
    [[nodiscard]] RelayStatus status() const;

    // How many connections are ready for a delivery, and are not promised to one.
    [[nodiscard]] std::size_t ready(TimePoint now) const;
    // Keeps that many of them for the round that is being asked for. The promises end with it.
    void promise(std::size_t connections) { promised_ += connections; }
    void end_promises() { promised_ = 0; }
    void start(std::shared_ptr<const Delivery> delivery);

    // Whether it is worth finding out if mail could go that has no connection ready.
    [[nodiscard]] bool may_grow(TimePoint now) const;
    // Such mail could go. This opens a connection, unless the relay is being left alone.
    void grow(TimePoint now);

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
    // Runs the task on the network thread, and then the function on the scheduler's.
    void lend(Task<void> task, std::function<void(const std::string& error)> then);
    void start_connecting();
    void finish_connecting(RelayConnection connection, const std::string& error);
    void finish(Transfer& transfer);
    void note_result(Transfer& transfer);
    void update_health(const std::function<void(RelayHealth&, TimePoint)>& change);

    RelayContext& context_;
    Queue& queue_ = context_.queue;
    Relay relay_;
    RelayHistory& history_;
    std::vector<Idle> idle_;  // the longest idle first
    std::size_t promised_ = 0;
    unsigned delivering_ = 0;
    bool connecting_ = false;
    TimePoint crowded_until_;  // until then, no further connection is opened while one is in use
    TimePoint next_check_;     // while the relay is being left alone, mail is not checked at every step
    TimePoint last_tried_;
};

}  // namespace mailweir
