// A WaitStore keeps the lanes and gates by which a WaitQueue gives out turns; wait_queue.hpp explains those terms. It
// only stores and finds them, and leaves every choice to the WaitQueue. There is one in memory and one for Redis, and
// property tests hold them to the same answers.
//
// Messages join and leave lanes when the Schedule that owns the store saves their entries. Every store keeps to this:
// - Each counter of a lane has a gate from when a message joins until the gate is forgotten.
// - A new lane stands at the gate of its last counter.
// - A gate opens whenever its head changes, since the new head may need less room.
#pragma once

#include "delayq/model/entry.hpp"

namespace mailweir {

// The right to try a message, for the lanes in which it is the oldest.
struct Turn {
    std::string id;
    std::vector<Lane> lanes;    // all on one route
    std::set<CounterId> gates;  // at which they stood
    std::string lease;          // keeps other nodes away from the message; empty if there are none
};

// The turns that have been given out and not ended: the lanes that each one's message is in, by its ID.
using BusyMail = std::map<std::string, std::vector<Lane>>;

// A lane that stands at an open gate.
struct Candidate {
    std::string id;  // of its oldest message
    Lane lane;
    CounterId gate;
    // The head of each counter's gate, or "" where no lane stands. A store may leave this out for a single counter.
    std::vector<std::string> heads;
};

// The oldest of the mail that stands at a route's open gates.
struct Front {
    std::vector<Candidate> candidates;
    BusyMail elsewhere;         // the turns of other nodes
    std::uint64_t version = 0;  // changes when any node takes a turn
};

// How much of the front to read. Lanes whose oldest message has a turn, on any node, are left out.
struct FrontSize {
    std::size_t messages_at_gate = 1;  // with all the lanes there in which they are the oldest
    // How many gates to take candidates from; gates with the same head count as one. One more is read for each turn
    // under way, since that may keep a gate's candidates waiting.
    std::size_t heads = 1;
};

// A gate at which no lane stands.
struct DesertedGate {
    DrainedCounter drained;
    bool has_mail_on_other_route = false;
};

// Shuts a gate until a time. Unless it is forced, it does so only if the message in question is the gate's head.
struct Shutting {
    TimePoint until;
    bool forced = false;
};

class WaitStore {
public:
    WaitStore() = default;
    WaitStore(const WaitStore&) = delete;
    WaitStore& operator=(const WaitStore&) = delete;
    virtual ~WaitStore() = default;

    // Opens the route's gates whose time has come, and reads the open ones in the order of their heads.
    virtual Front front(const std::string& route, TimePoint now, const BusyMail& busy, FrontSize size) = 0;
    // Gives each turn a lease, unless another node has taken a turn since the front of that version was read.
    virtual bool lease(std::vector<Turn>& /*turns*/, std::uint64_t /*version*/) { return true; }
    // Prolongs the turn's lease. Returns false if it has lapsed.
    virtual bool renew_lease(const Turn& /*turn*/) { return true; }
    virtual void end_leases(const std::vector<Turn>& /*turns*/) {}

    // Has the lane of this message stand at the counter's gate. Does nothing if the lane no longer exists.
    virtual void move_lane(const Lane& lane, const std::string& id, const CounterId& counter,
                           std::optional<Shutting> shutting) = 0;
    // Creates the gate if need be, and records that mail which arrived at this time has waited for its counter.
    virtual void add_gate(const std::string& route, const CounterId& counter, TimePoint arrived) = 0;
    // Opens the counter's gates on all routes.
    virtual void open(const CounterId& counter) = 0;

    // When the gate at which the lane stands will open, or a time long past if it is open.
    virtual TimePoint opening_of(const Lane& lane) = 0;
    // The earliest opening among the route's shut gates.
    virtual std::optional<TimePoint> next_opening(const std::string& route) = 0;
    // The counters of all gates that have a head and are open by this time.
    virtual std::vector<CounterId> open_gates(TimePoint now) = 0;
    // The counters of all gates that have a head and are shut, with those that open soonest last. One may come more
    // than once.
    virtual std::vector<CounterId> shut_gates() = 0;
    // One batch of the deserted gates.
    virtual std::vector<DesertedGate> deserted_gates() = 0;
    // Removes these counters' gates on all routes, except those that mail has come to since.
    virtual void forget_gates(const std::vector<DrainedCounter>& counters) = 0;
};

}  // namespace mailweir
