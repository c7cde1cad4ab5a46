// Whose turn it is.
//
// Messages stand in lanes, oldest first. Each lane stands at the gate of one of its counters: the one that last had no
// room for it. A gate is shut until the limiter expects room for its oldest message, and opens early only if another
// becomes the oldest. The turn goes to the oldest message at an open gate.
//
// So there is one timer for each waiting key. When another counter stops a lane, the lane moves as a whole, and a
// message changes lanes only when a counter holds it for the first time: no step takes longer for a longer backlog.
#pragma once

#include <set>

#include "delayq/model/entry.hpp"

namespace mailweir {

struct Turn {
    std::string id;
    Lane lane;
    std::string lease;
};

// What is being delivered now. Nothing else of these counters or messages gets a turn.
struct Busy {
    std::set<std::pair<std::string, CounterId>> gates;  // by route
    std::set<std::string> messages;
};

class WaitQueue {
public:
    WaitQueue() = default;
    WaitQueue(const WaitQueue&) = delete;
    WaitQueue& operator=(const WaitQueue&) = delete;
    virtual ~WaitQueue() = default;

    // Until end_turn(), other sidecars treat the message and its lane's gates as busy.
    virtual std::optional<Turn> next_turn(const std::string& route, TimePoint now, const Busy& busy) = 0;
    // Prolongs the turn. False if another sidecar may have it now.
    virtual bool keep_turn(const Turn& turn) = 0;
    virtual void end_turn(const Turn& turn) = 0;

    // The counter has no room for the message until then.
    virtual void wait(const Turn& turn, const CounterId& counter, TimePoint until) = 0;
    // The limiter has marked the counter for mail of this age, so ended() must tell of it some day.
    virtual void record_backlog_flag(const std::string& route, const CounterId& counter, TimePoint arrived) = 0;
    virtual void open(const CounterId& counter) = 0;
    virtual void open_all() = 0;

    // When the lane's gate opens; long ago if it is open.
    virtual TimePoint opening_of(const Lane& lane) = 0;
    virtual std::optional<TimePoint> next_opening(const std::string& route) = 0;
    // The counters that may have room, and whose mail is still here.
    virtual std::vector<CounterId> overdue(TimePoint now) = 0;
    // Some counters that no lane stands at any more. They are told again until they are forgotten.
    virtual std::vector<DrainedCounter> ended() = 0;
    virtual void forget(const std::vector<DrainedCounter>& ends) = 0;
};

}  // namespace mailweir
