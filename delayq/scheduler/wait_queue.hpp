// The WaitQueue decides which held messages have the next turns to leave. It is the only place where that is decided:
// the local queue, the shared queue, the forecast and `replay` all use it, each over a WaitStore. It does no I/O.
//
// A lane is one owner's mail that is bound for one relay and waits for the same counters, oldest first. Each counter
// has a gate for each route, and a lane stands at the gate of the counter that last had no room for it. At a gate the
// owners take turns, as fair_shares.hpp says, and the message that is next is the gate's head. A gate is shut until the
// limiter expects room. Turns go to the first messages at open gates, except that a counter has only so many at a time,
// an owner only one for each counter, and a lane yields to mail that is ahead of it for another of its counters.
//
// So there is one timer for each waiting key, not for each message. When another counter stops a lane, the lane moves
// as a whole, and a message changes lanes only when a counter holds it for the first time. No step takes longer because
// the backlog is longer.
#pragma once

#include <mutex>

#include "delayq/scheduler/wait_store.hpp"

namespace mailweir {

// The right to try a message, for the lanes in which it is the oldest.
struct Turn {
    std::string id;
    std::vector<Lane> lanes;    // all on one route
    std::set<CounterId> gates;  // at which they stood
    TimePoint last_turn;        // of its owner at those gates
    std::string lease;          // keeps other nodes away from the message; empty if there are none
};

// It has no state of its own, so it is cheap to make.
class WaitQueue {
public:
    // The lock is for a store that several threads use.
    explicit WaitQueue(WaitStore& store, std::unique_lock<std::recursive_mutex> lock = {})
        : store_(store), lock_(std::move(lock)) {}

    struct Given {
        std::vector<Turn> turns;  // in the order in which they should get room
        bool more = false;        // it has stopped early to let other work in
        // Lanes have come to wait for these counters without the limiter's knowledge. The caller must set their
        // backlog flags before it asks about the turns, or newer mail could overtake.
        std::vector<CounterId> to_flag;
    };
    // Chooses up to `wanted` turns on the route, and at most `per_key` at a time for any counter.
    [[nodiscard]] Given next_turns(const std::string& route, TimePoint now, const BusyMail& busy, std::size_t wanted,
                                   std::size_t per_key) const;
    // Whether the first should get room before the second, which is on another route.
    [[nodiscard]] bool goes_before(const Turn& one, const Turn& other) const;
    // Charges the owner's accounts for what the turn's message is taking out, as `times` such messages.
    void note_leaving(const Turn& turn, const std::vector<Receipt>& receipts, TimePoint now,
                      std::uint64_t times = 1) const;

    // Records that the counter has no room for the turn's message, which is in this lane, until that time. If the lane
    // comes from another gate and finds mail that goes before it, the gate is left as it is: that mail may be smaller.
    void wait(const Turn& turn, const Lane& lane, const CounterId& counter, TimePoint until) const {
        store_.move_lane({lane, turn.id, counter, until, turn.gates.contains(counter)});
    }
    // The same after the limiter has held the message again. It waits for the slowest of these holds.
    void wait(const Turn& turn, const Lane& lane, const std::vector<Hold>& holds, TimePoint arrived,
              TimePoint now) const;
    // Has mail tried again at once, because a refund or a change of rules may have made room.
    void open(const CounterId& counter) const { store_.open(counter); }
    // The counters whose mail waits for room.
    [[nodiscard]] std::vector<CounterId> full_counters() const { return store_.shut_gates(); }

    // When the lane's gate is next tried, or a time long past if it waits only for its turn.
    [[nodiscard]] TimePoint opening_of(const Lane& lane) const { return store_.opening_of(lane); }
    [[nodiscard]] std::optional<TimePoint> next_opening(const std::string& route) const {
        return store_.next_opening(route);
    }

    // Records that the limiter is holding back new mail for this counter, because mail that arrived at this time waits
    // here. Once that mail has left, drained_counters() reports the counter, so that the flag can be cleared.
    void record_backlog_flag(const std::string& route, const CounterId& counter, TimePoint arrived) const {
        store_.add_gate(route, counter, arrived);
    }
    // The counters whose backlog flags would lapse unless they are renewed, as when their mail is due and still here.
    [[nodiscard]] std::vector<CounterId> overdue_counters(TimePoint now) const;
    // Some of the counters that no mail waits for any more. They are reported until forget_drained() is called.
    [[nodiscard]] std::vector<DrainedCounter> drained_counters() const;
    void forget_drained(const std::vector<DrainedCounter>& counters) const { store_.forget_gates(counters); }

private:
    WaitStore& store_;
    std::unique_lock<std::recursive_mutex> lock_;
};

}  // namespace mailweir
