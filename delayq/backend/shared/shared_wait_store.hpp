// The WaitStore of a shared queue, kept in Redis by lua/wait_store.lua. A turn is a lease on the message, and every
// node sees the turns of the others. Every method may throw QueueUnavailable.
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
    Front front(const std::string& route, TimePoint now, const BusyMail& busy, FrontSize size) override;
    bool lease(std::vector<Turn>& turns, std::uint64_t version) override;
    bool renew_lease(const Turn& turn) override;
    void end_leases(const std::vector<Turn>& turns) override;
    void move_lane(const Lane& lane, const std::string& id, const CounterId& counter,
                   std::optional<Shutting> shutting) override;
    void add_gate(const std::string& route, const CounterId& counter, TimePoint arrived) override;
    void open(const CounterId& counter) override;
    TimePoint opening_of(const Lane& lane) override;
    std::optional<TimePoint> next_opening(const std::string& route) override;
    std::vector<CounterId> open_gates(TimePoint now) override;
    std::vector<CounterId> shut_gates() override;
    std::vector<DesertedGate> deserted_gates() override;
    void forget_gates(const std::vector<DrainedCounter>& counters) override;

private:
    // Opens the gates of all routes that are shut until this time or less, and returns the routes.
    std::vector<std::string> open_until(TimePoint time);

    ScheduleScript& script_;
};

}  // namespace mailweir
