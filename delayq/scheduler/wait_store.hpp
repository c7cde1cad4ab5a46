// A WaitStore keeps the lanes and gates by which a WaitQueue gives out turns; wait_queue.hpp explains those terms. It
// only stores and finds them, and leaves every choice to the WaitQueue. There is one for SQLite, one for Redis and one
// in memory, and property tests hold them to the same answers.
//
// Messages join and leave lanes when the Schedule that owns the store saves their entries. Every store keeps to this:
// - Each counter of a lane has a gate from when a message joins until the gate is forgotten.
// - A new lane stands at the gate of its last counter.
// - A gate opens whenever its head changes, since it was shut for that one message.
#pragma once

#include <set>

#include "delayq/model/entry.hpp"

namespace mailweir {

// The right to try the oldest message of a lane.
struct Turn {
    std::string id;
    Lane lane;
    std::string lease;  // keeps other nodes away from the message and the lane's gates; empty if there are none
};

// The gates and messages that this sidecar's deliveries are using.
struct Busy {
    std::set<std::pair<std::string, CounterId>> gates;  // by route
    std::set<std::string> messages;
};

struct GateState {
    std::string head;   // the ID of the oldest message that stands there, or "" if none does
    bool busy = false;  // a delivery on any node is using it
};

// A message that could have the turn, with what is needed to judge that.
struct Candidate {
    Turn turn;
    std::vector<GateState> gates;  // one for each counter of the lane; it may be empty if the lane has only one
};

// A gate at which no lane stands.
struct DesertedGate {
    DrainedCounter drained;
    bool has_mail_on_other_route = false;
};

class WaitStore {
public:
    WaitStore() = default;
    WaitStore(const WaitStore&) = delete;
    WaitStore& operator=(const WaitStore&) = delete;
    virtual ~WaitStore() = default;

    // Opens the route's gates whose time has come, and finds the oldest head among its open gates, passing over gates
    // and messages that are busy. It is leased in the same step, unless another gate of its lane is busy.
    virtual std::optional<Candidate> oldest_at_open_gate(const std::string& route, TimePoint now, const Busy& busy) = 0;
    // Prolongs the turn's lease. Returns false if it has lapsed.
    virtual bool renew_lease(const Turn& /*turn*/) { return true; }
    virtual void end_lease(const Turn& /*turn*/) {}

    // Has the turn's lane stand at this counter's gate. If `shut_until` is given, and the turn's message is then the
    // gate's head, the gate is shut until that time. Does nothing if the lane no longer exists.
    virtual void move_lane(const Turn& turn, const CounterId& counter, std::optional<TimePoint> shut_until) = 0;
    // Creates the gate if need be, and records that mail which arrived at this time has waited for its counter.
    virtual void add_gate(const std::string& route, const CounterId& counter, TimePoint arrived) = 0;
    // Opens the counter's gates on all routes.
    virtual void open(const CounterId& counter) = 0;
    virtual void open_all() = 0;

    // When the gate at which the lane stands will open, or a time long past if it is open.
    virtual TimePoint opening_of(const Lane& lane) = 0;
    // The earliest opening among the route's shut gates.
    virtual std::optional<TimePoint> next_opening(const std::string& route) = 0;
    // The counters of all gates that have a head and are open by this time.
    virtual std::vector<CounterId> open_gates(TimePoint now) = 0;
    // One batch of the deserted gates.
    virtual std::vector<DesertedGate> deserted_gates() = 0;
    // Removes these counters' gates on all routes, except those that mail has come to since.
    virtual void forget_gates(const std::vector<DrainedCounter>& counters) = 0;
};

}  // namespace mailweir
