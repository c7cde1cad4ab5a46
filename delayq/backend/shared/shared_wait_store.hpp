// Lines in Redis: see lines.lua. A turn is a lease, which also makes it busy for the sidecar that has it.
#pragma once

#include "delayq/backend/shared/schedule_script.hpp"
#include "delayq/scheduler/wait_queue.hpp"

namespace mailweir {

// The names of a lane's gates in the script.
std::vector<std::string> gates_of(const Lane& lane);

class SharedWaitStore final : public WaitQueue {
public:
    explicit SharedWaitStore(ScheduleScript& script) : script_(script) {}

    // A turn for the message, whatever it waits for, unless another sidecar has one.
    std::optional<Turn> seize(const std::string& id);

    bool keep_turn(const Turn& turn) override;
    void end_turn(const Turn& turn) override;
    std::optional<Turn> next_turn(const std::string& route, TimePoint now, const Busy& busy) override;
    void wait(const Turn& turn, const CounterId& counter, TimePoint until) override;
    void record_backlog_flag(const std::string& route, const CounterId& counter, TimePoint arrived) override;
    void open(const CounterId& counter) override;
    void open_all() override;
    TimePoint opening_of(const Lane& lane) override;
    std::optional<TimePoint> next_opening(const std::string& route) override;
    std::vector<CounterId> overdue(TimePoint now) override;
    std::vector<DrainedCounter> ended() override;
    void forget(const std::vector<DrainedCounter>& ends) override;

private:
    // Returns the routes.
    std::vector<std::string> open_until(TimePoint time);

    ScheduleScript& script_;
};

}  // namespace mailweir
