// This sidecar's part in a shared queue. The ferry, the sweep and the watch on Redis each have a thread, so that none
// of them waits for another, and no release for any.
#pragma once

#include <memory>

#include "common/net/event_loop.hpp"
#include "delayq/protocol/status.hpp"
#include "delayq/scheduler/queue.hpp"

namespace mailweir {

class SharedBackend {
public:
    SharedBackend(const StateDir& state, SharedSettings settings);
    SharedBackend(const SharedBackend&) = delete;
    SharedBackend& operator=(const SharedBackend&) = delete;
    ~SharedBackend();

    // For the Queue, which must not outlive this.
    std::unique_ptr<MessageStore> messages();
    std::unique_ptr<Schedule> schedule();

    // Before the loop runs. `wake` is posted to it when another node may have made work.
    void start(Queue& queue, EventLoop& loop, std::function<void()> wake);
    // While it runs. Gives a first sweep a moment, so that commands work as soon as the sidecar is ready.
    void wait_for_first_sweep();
    // While it still runs.
    void stop();

    // Throws SharedQueueDown unless mail can be released.
    void require() const;
    // In words: the mail that may be on nodes' own disks, where no command sees it.
    std::vector<std::string> unseen_mail();
    SharedUsage held(const SpoolLimits& limits);
    [[nodiscard]] SharedStatus status() const;

private:
    class Workers;
    std::unique_ptr<Workers> workers_;
};

// Logs a warning if this node has shared its queue, and has been taken out without `unshare`.
void warn_of_mail_left_shared(const StateDir& state, const Log& log);

}  // namespace mailweir
