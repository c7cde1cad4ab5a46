// The SharedBackend is this node's part in a queue that several nodes share. It has three threads, so that none of
// their jobs waits for another, and no release waits for any:
// - the watcher tells Redis that this node is alive, and wakes the sidecar when another node has changed the schedule;
// - the uploader moves new mail from the spool into the shared queue;
// - the sweeper probes the object store, and makes the schedule agree with it.
#pragma once

#include <future>

#include "common/storage/directory_watch.hpp"
#include "delayq/backend/backend.hpp"
#include "delayq/backend/shared/shared_connection.hpp"
#include "delayq/backend/shared/shared_intake.hpp"
#include "delayq/backend/shared/shared_schedule.hpp"
#include "limiter/controls/directive_exchange.hpp"

namespace mailweir {

class SharedBackend final : public Backend {
public:
    // The settings must name a shared queue. It need not be within reach.
    SharedBackend(const StateDir& state, const QueueSettings& settings);

    Queue& queue() override { return queue_; }
    void start(EventLoop& loop, std::function<void()> on_change) override;
    void wait_until_ready() override;
    void stop() override;
    void require_available() const override;
    std::vector<std::string> unseen_mail() override;
    std::optional<SharedUsage> usage_outside_spool() override;
    [[nodiscard]] std::optional<SharedStatus> shared_status() const override;

private:
    using SteadyTime = std::chrono::steady_clock::time_point;

    void send_heartbeat();
    void poll_for_changes();
    void upload();
    void sweep_if_due();
    void copy_directives();

    SharedConnection shared_;
    Queue queue_;
    SharedSchedule& schedule_ = dynamic_cast<SharedSchedule&>(queue_.schedule());
    DirectiveExchange exchange_{shared_.redis, shared_.settings.prefix, queue_.freezes().directives()};
    std::optional<SharedContext> context_;
    std::function<void()> on_change_;
    std::atomic<std::uint64_t> to_upload_ = 0;
    std::atomic<bool> upload_fails_ = false;
    std::atomic<bool> is_full_ = false;
    std::atomic<bool> sweep_fails_ = false;
    std::atomic<bool> must_sweep_ = true;
    std::promise<void> first_sweep_;
    // Only the watcher uses these.
    TimePoint up_since_;
    std::uint64_t seen_edition_ = 0;
    // Only the uploader uses these.
    std::optional<SharedIntake> intake_;
    std::optional<DirectoryWatch> arrivals_;
    // Only the sweeper uses these.
    SteadyTime next_probe_;
    SteadyTime next_sweep_;
    SteadyTime pause_until_;
    std::uint64_t copied_edition_ = 0;

    EventLoop watcher_{shared_.log};
    EventLoop uploader_{shared_.log};
    EventLoop sweeper_{shared_.log};
};

}  // namespace mailweir
