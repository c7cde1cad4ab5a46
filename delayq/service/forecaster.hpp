// The Forecaster makes the sidecar's forecasts, on a thread of its own so that no release waits for the milter's run.
// Commands have one made when they need it. Otherwise one is made when the queue has changed, for `status` and the
// notice of mail that will expire, but for no more than a hundredth of the time.
#pragma once

#include <future>

#include "common/control/call.hpp"
#include "common/net/event_loop.hpp"
#include "delayq/service/delays.hpp"

namespace mailweir {

class Forecaster {
public:
    // It is called on the Forecaster's thread, and returns when the work has been done with the queue.
    using QueueWork = std::function<void(Queue&, const QueueSample::Options&, const RelayOutages&)>;
    using WithQueue = std::function<void(const QueueWork&)>;

    Forecaster(const StateDir& state, QueueEvents& events, WithQueue with_queue);

    // The scheduler's loop must run from start() until stop() has returned.
    void start() { loop_.start(); }
    void stop() { loop_.stop(); }

    void add_handlers(SlowControlHandlers& handlers);
    // A command or a reload may have changed the future. Any thread may call this.
    void note_change() { ++changes_; }
    // Call this each second, with the queue's totals.
    void follow(const Totals& totals);
    [[nodiscard]] std::uint64_t will_expire() const { return will_expire_; }

private:
    using SteadyTime = std::chrono::steady_clock::time_point;

    template <class Request>
    void add_handler(SlowControlHandlers& handlers, typename Request::Reply (Forecaster::*answer)(const Request&));
    Outlooks outlooks(const AskOutlooks& request);
    Delays delays(const AskDelays& request);
    // Returns a forecast for a command, which knows at least the wanted mail. A whole one that took long is used again
    // for a while. The later pages of a list have a whole one, which they share.
    const Forecast& recent(std::vector<PackedId> wanted, bool continues);
    Forecast make(bool has_positions, const std::vector<PackedId>& wanted = {});
    void watch_expiry(std::uint64_t moving);

    ControlClient milter_;
    QueueEvents& events_;
    WithQueue with_queue_;
    std::atomic<std::uint64_t> changes_ = 0;
    std::atomic<std::uint64_t> will_expire_ = 0;
    std::atomic<bool> is_watching_ = false;
    // Only its own thread uses these.
    std::optional<Forecast> kept_;    // for commands
    std::vector<PackedId> kept_for_;  // if it is partial
    SteadyTime kept_since_;
    std::string kept_up_to_;
    std::uint64_t kept_changes_ = 0;
    SteadyTime last_made_;
    std::chrono::steady_clock::duration last_cost_{};
    std::pair<std::uint64_t, std::uint64_t> watched_;  // the mail that moved, and the changes, at the last look
    std::uint64_t changes_at_last_look_ = 0;
    EventLoop loop_{Log("delayq")};
};

}  // namespace mailweir
