// A Backend is one way to keep the queue: on this node's disk, or shared with other nodes in Redis and an object store.
// It supplies the Queue with its MessageStore and Schedule, brings new spool files into it, and mends it after faults.
// The sidecar knows a backend only by this interface, and calls it on its loop unless a method says otherwise.
#pragma once

#include "common/net/event_loop.hpp"
#include "delayq/protocol/status.hpp"
#include "delayq/scheduler/queue.hpp"
#include "spool/shares.hpp"

namespace mailweir {

class Backend {
public:
    Backend() = default;
    Backend(const Backend&) = delete;
    Backend& operator=(const Backend&) = delete;
    virtual ~Backend() = default;

    virtual Queue& queue() = 0;

    // Call this before the loop runs. `on_change` will be called on the loop when there may be new work.
    virtual void start(EventLoop& loop, std::function<void()> on_change) = 0;
    // Call these two from another thread while the loop runs. The first waits a moment for commands to become possible.
    virtual void wait_until_ready() {}
    virtual void stop() {}

    // Runs a task that uses the queue. If it meets a fault that the backend can mend, it is run once more.
    virtual void despite_faults(const std::function<void()>& task) { task(); }
    // Throws QueueUnavailable unless mail can be released now.
    virtual void require_available() const {}

    // A backend that has no threads of its own does these on the loop. Each does one batch, and returns whether there
    // is more to do. The first enters new spool files in the schedule, and the second any that the schedule has lost.
    virtual bool take_new_mail() { return false; }
    virtual bool sweep() { return false; }

    // Says in words which held mail a command cannot see, because it is still on the disk of some node.
    virtual std::vector<std::string> unseen_mail() { return {}; }
    // What the milter must count towards the queue's limits besides its own spool, if the backend can have any.
    virtual std::optional<SharedUsage> usage_outside_spool() { return std::nullopt; }
    [[nodiscard]] virtual std::optional<SharedStatus> shared_status() const { return std::nullopt; }
};

}  // namespace mailweir
