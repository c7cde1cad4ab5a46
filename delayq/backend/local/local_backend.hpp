// The LocalBackend keeps the queue on this node's disk: the messages in the spool, and the schedule in SQLite. All its
// work is done on the sidecar's loop.
#pragma once

#include "delayq/backend/backend.hpp"
#include "delayq/backend/local/local_intake.hpp"
#include "delayq/backend/local/local_schedule.hpp"

namespace mailweir {

class LocalBackend : public Backend {
public:
    // If the schedule is missing or damaged, the whole spool is entered before this returns.
    LocalBackend(const StateDir& state, QueueSettings settings);

    Queue& queue() override { return queue_; }
    void start(EventLoop& loop, std::function<void()> on_change) override;
    void despite_faults(const std::function<void()>& task) override;
    bool take_new_mail() override { return intake_->take_new(); }
    bool sweep() override { return intake_->sweep(); }

private:
    Queue queue_;
    LocalSchedule& schedule_ = static_cast<LocalSchedule&>(queue_.schedule());
    std::optional<LocalIntake> intake_;
};

}  // namespace mailweir
