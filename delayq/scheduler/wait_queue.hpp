// The WaitQueue decides which held messages have the next turns to leave. It is the only place where that is decided:
// the local queue, the shared queue and `replay` all use it, each over a WaitStore. It does no I/O itself.
//
// A lane is one sender's mail that is bound for one relay and waits for the same counters, oldest first. Each counter
// has a gate for each route, and a lane stands at the gate of the counter that last had no room for it. The oldest
// message at a gate is its head. A gate is shut until the limiter expects room. Turns go to the oldest messages at open
// gates, except that a counter has only so many at a time, a sender only one for each counter, and a lane gives way to
// older mail that waits for another of its counters.
//
// So there is one timer for each waiting key, not for each message. When another counter stops a lane, the lane moves
// as a whole, and a message changes lanes only when a counter holds it for the first time. No step takes longer because
// the backlog is longer.
#pragma once

#include "delayq/scheduler/wait_store.hpp"

namespace mailweir {

// It has no state of its own, so it is cheap to make and to copy.
class WaitQueue {
public:
    explicit WaitQueue(WaitStore& store) : store_(store) {}

    struct Given {
        std::vector<Turn> turns;  // the caller must pass them to end_turns()
        bool more = false;        // it has stopped early to let other work in
        // Lanes have come to these counters' empty gates without the limiter's knowledge. The caller must set their
        // backlog flags before it asks about the turns, or newer mail could overtake.
        std::vector<CounterId> to_flag;
    };
    // Gives out up to `wanted` turns on the route, oldest first, and at most `per_key` at a time for any counter.
    [[nodiscard]] Given next_turns(const std::string& route, TimePoint now, const BusyMail& busy, std::size_t wanted,
                                   std::size_t per_key) const;
    // Prolongs a turn whose delivery takes a while. Returns false if another node may have been given it since.
    bool keep_turn(const Turn& turn) const { return store_.renew_lease(turn); }
    void end_turns(const std::vector<Turn>& turns) const { store_.end_leases(turns); }

    // Records that the counter has no room for the turn's message, which is in this lane, until that time. If the lane
    // comes from another gate and finds older mail, the gate is left as it is: that mail may be smaller.
    void wait(const Turn& turn, const Lane& lane, const CounterId& counter, TimePoint until) const {
        store_.move_lane(lane, turn.id, counter, Shutting{until, turn.gates.contains(counter)});
    }
    // The same after the limiter has held the message again. It waits for the slowest of these holds.
    void wait(const Turn& turn, const Lane& lane, const std::vector<Hold>& holds, TimePoint arrived,
              TimePoint now) const;
    // Has mail tried again at once, because a refund or a change of rules may have made room.
    void open(const CounterId& counter) const { store_.open(counter); }
    // The counters whose mail waits for room.
    [[nodiscard]] std::vector<CounterId> full_counters() const { return store_.shut_gates(); }

    // When the lane's oldest message is next tried, or a time long past if it waits only for its turn.
    [[nodiscard]] TimePoint opening_of(const Lane& lane) const { return store_.opening_of(lane); }
    [[nodiscard]] std::optional<TimePoint> next_opening(const std::string& route) const {
        return store_.next_opening(route);
    }

    // Records that the limiter is holding back new mail for this counter, because mail that arrived at this time waits
    // here. Once that mail has left, drained_counters() reports the counter, so that the flag can be cleared.
    void record_backlog_flag(const std::string& route, const CounterId& counter, TimePoint arrived) const {
        store_.add_gate(route, counter, arrived);
    }
    // The counters whose mail is due and still here. Their backlog flags would lapse unless they are renewed.
    [[nodiscard]] std::vector<CounterId> overdue_counters(TimePoint now) const;
    // Some of the counters that no mail waits for any more. They are reported until forget_drained() is called.
    [[nodiscard]] std::vector<DrainedCounter> drained_counters() const;
    void forget_drained(const std::vector<DrainedCounter>& counters) const { store_.forget_gates(counters); }

private:
    WaitStore& store_;
};

}  // namespace mailweir
