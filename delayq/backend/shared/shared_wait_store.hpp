// The WaitStore of a shared queue, kept in Redis by lua/wait_store.lua. A turn is a lease on the message and its lane's
// gates, which makes them busy for every node. Every method may throw QueueUnavailable.
#pragma once

#include "delayq/backend/shared/schedule_script.hpp"
#include "delayq/scheduler/wait_store.hpp"

namespace mailweir {

// The names that the script has for a lane's gates.
std::vector<std::string> gates_of(const Lane& lane);

class SharedWaitStore final : public WaitStore {
public:
    explicit SharedWaitStore(ScheduleScript& script) : script_(script) {}

    // Leases the message, whatever it waits for. Returns nothing if it is leased already.
    std::optional<Turn> lease_message(const std::string& id);

    // It finds nothing while the queue is paused or its schedule is being rebuilt.
    std::optional<Candidate> oldest_at_open_gate(const std::string& route, TimePoint now, const Busy& busy) override;
    bool renew_lease(const Turn& turn) override;
    void end_lease(const Turn& turn) override;
    void move_lane(const Turn& turn, const CounterId& counter, std::optional<TimePoint> shut_until) override;
    void add_gate(const std::string& route, const CounterId& counter, TimePoint arrived) override;
    void open(const CounterId& counter) override;
    void open_all() override;
    TimePoint opening_of(const Lane& lane) override;
    std::optional<TimePoint> next_opening(const std::string& route) override;
    std::vector<CounterId> open_gates(TimePoint now) override;
    std::vector<DesertedGate> deserted_gates() override;
    void forget_gates(const std::vector<DrainedCounter>& counters) override;

private:
    // Opens the gates of all routes that are shut until this time or less, and returns the routes.
    std::vector<std::string> open_until(TimePoint time);

    ScheduleScript& script_;
};

}  // namespace mailweir
