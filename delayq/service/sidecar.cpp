#include "delayq/service/sidecar.hpp"

#include <unistd.h>

#include <future>

#include "common/base/steady_time.hpp"
#include "common/control/call.hpp"
#include "delayq/delivery/relay_pools.hpp"
#include "delayq/protocol/attempt.hpp"
#include "delayq/scheduler/rescan.hpp"
#include "delayq/scheduler/timers.hpp"
#include "delayq/service/loop_budget.hpp"
#include "delayq/service/open_backend.hpp"
#include "delayq/service/queue_command_handler.hpp"

namespace mailweir {

using namespace std::chrono_literals;

class Sidecar::Service {
public:
    Service(const StateDir& state, const QueueSettings& settings, const ReloadHandler& reload)
        : lock_(state.lock_for("delayq")),
          backend_(open_backend(state, settings)),
          milter_("milter", state.milter_control(), 2s) {
        serve_control(loop_, state.delayq_control(), handlers(reload));
        if (const auto lease = queue_.traits().lease)
            loop_.every(*lease / 3, [this] { if_possible([this] { dispatcher_.keep_turns(); }); });
        loop_.every(1s, [this] { if_possible([this] { each_second(); }); });
        loop_.every(backlog_flag_grace / 3, [this] { if_possible([this] { renew_backlog_flags(); }); });
        limiter_.probe();
        wake();
        const bool paused = queue_.messages().paused();
        backend_->start(loop_, [this] { work(); });
        loop_.start();
        backend_->wait_until_ready();
        queue_.log().info("ready", {{"paused", paused ? "true" : ""}});
    }

    void stop() {
        loop_.post([this] {
            dispatcher_.stop();
            stopping_ = true;
            wake();
        });
        drained_.get_future().wait_for(3s);
        backend_->stop();
        loop_.stop();
        pools_.close_connections_idle_since(TimePoint::max());
        queue_.log().info("stop");
    }

    void configure(QueueSettings settings) {
        loop_.post([this, settings = std::move(settings)] {
            queue_.configure(settings);
            pools_.configure();
            rescan_.restart();
            wake();
        });
    }

private:
    ControlHandlers handlers(const ReloadHandler& reload) {
        ControlHandlers handlers;
        handle<Reload>(handlers, [reload](const Reload&) { return reload(); });
        handle<QueueCommand>(handlers, [this](const QueueCommand& request) {
            queue_.freezes().refresh();
            backend_->take_new_mail();  // so that mail is there as soon as its client has the 250
            if (request.verb == QueueAction::flush || request.verb == QueueAction::release) pools_.try_relays_now();
            wake();
            Page page = commands_.work_on(request, queue_.now());
            if (page.next.empty() && request.selection.ids.empty()) page.warnings = backend_->unseen_mail();
            return page;
        });
        handle<ShowMail>(handlers,
                         [this](const ShowMail& request) { return commands_.show(request.id, queue_.now()); });
        handle<SetPaused>(handlers, [this](const SetPaused& request) {
            count_lifetime();
            wake();
            return commands_.set_paused(request.paused);
        });
        handle<AskRescan>(handlers, [this](const AskRescan&) {
            limiter_.probe();
            work();
            // While the queue is unavailable the rescan stands still, and `reload` must not wait for it.
            const bool goes_on = if_possible([this] { backend_->require_available(); });
            return RescanProgress{goes_on && rescan_.is_running(), queue_.stranded()};
        });
        handle<AskForbiddenRelays>(handlers, [this](const AskForbiddenRelays&) {
            std::vector<std::string> names;
            for (const Relay& relay : queue_.settings().relays)
                if (relay.address.is_unix() && ::access(relay.address.path.c_str(), W_OK) != 0)
                    names.push_back(relay.name);
            return names;
        });
        handle<AskSidecarStatus>(handlers, [this](const AskSidecarStatus& request) {
            if (request.max_age)
                if_possible([&] { pools_.check_relays(queue_.now() - *request.max_age, queue_.now()); });
            SidecarStatus status{.started = started_,
                                 .paused = queue_.messages().paused(),
                                 .expired = queue_.expired(),
                                 .relays = pools_.relay_statuses()};
            status.knows_totals = if_possible([&] { status.totals = queue_.schedule().totals(); });
            status.has_unstored_outcomes = dispatcher_.has_unstored_outcomes();
            status.damaged = static_cast<std::uint64_t>(
                std::ranges::distance(std::filesystem::directory_iterator(queue_.spool().damaged())));
            status.shared = backend_->shared_status();
            if (status.shared) status.damaged += status.shared->damaged;
            return status;
        });
        handle<AskTestRelease>(handlers, [this](const AskTestRelease&) { return dispatcher_.last_test(); });
        handle<IsAttempt>(handlers, [this](const IsAttempt& request) {
            return dispatcher_.any_delivery(
                [&](const Delivery& delivery) { return delivery.secret == request.secret; });
        });
        handle<IsReleasingFrom>(handlers, [this](const IsReleasingFrom& request) {
            return dispatcher_.any_delivery([&](const Delivery& delivery) {
                return request.sender == (delivery.standing.returning ? "" : delivery.entry.envelope.message.sender);
            });
        });
        for (auto& [name, handler] : handlers)
            handler = [this, answer = handler](std::string_view request) {
                std::string reply;
                backend_->despite_faults([&] { reply = answer(request); });
                return reply;
            };
        return handlers;
    }

    void wake() {
        if (std::exchange(woken_, true)) return;
        loop_.post([this] {
            woken_ = false;
            work();
        });
    }

    // Returns false if the queue is unavailable, or another node got in the way. The task is then left for later.
    bool if_possible(const std::function<void()>& task) {
        try {
            backend_->despite_faults(task);
            return true;
        } catch (const ScheduleConflict&) {
            wake();
            return false;
        } catch (const QueueUnavailable&) {
            return false;
        }
    }

    void work() {
        if_possible([this] { step(); });
    }

    // Does one batch of every kind of work, and sets the alarm for the next. If it throws, each_second() tries again.
    void step() {
        const TimePoint now = queue_.now();
        if (follow_clock()) return wake();
        dispatcher_.store_outcomes(now);
        if (stopping_ && dispatcher_.busy().messages.empty()) {
            stopping_ = false;
            drained_.set_value();
        }
        queue_.freezes().refresh();
        if (queue_.freezes().take_change()) rescan_.restart();
        backend_->require_available();
        must_ask_anew_ = limiter_.take_change() || must_ask_anew_;
        if (must_ask_anew_) {
            queue_.schedule().wait_queue().open_all();
            rescan_.restart();
            renew_backlog_flags();
            must_ask_anew_ = false;
        }

        bool more = false;
        for (const bool has_more : {take_in(), rescan(), end_timers(queue_, now), expire(queue_, dispatcher_.busy()),
                                    pools_.dispatch(now), clear_backlog_flags()})
            more = more || has_more;
        if (more) return wake();

        std::optional<TimePoint> next = pools_.next_wake(now);
        if (const auto due = queue_.schedule().next_due()) keep_earliest(next, *due);
        for (const LoopBudget* budget : {&intake_budget_, &rescan_budget_})
            if (const auto wait = budget->wait()) keep_earliest(next, now + *wait);
        if (next && *next - now <= 2s) loop_.set_alarm(*next - queue_.now(), [this] { work(); });
    }

    bool take_in() {
        return intake_budget_.run([&] { return backend_->take_new_mail(); }, is_releasing());
    }

    // After a start or a reload, this goes through the whole queue.
    bool rescan() {
        return rescan_budget_.run(
            [&] {
                const bool has_more = backend_->sweep();
                return rescan_.step() || has_more;
            },
            is_releasing());
    }

    [[nodiscard]] bool is_releasing() const { return !dispatcher_.busy().messages.empty(); }

    // Shifts the timers if the system's clock has been set, and returns whether it has.
    bool follow_clock() {
        const Duration step = steady_.step();
        if (!queue_.traits().follows_system_clock || step == Duration()) return false;
        shift_timers(queue_, step);
        steady_.follow(step);
        pools_.try_relays_now();
        pools_.close_connections_idle_since(TimePoint::max());
        queue_.log().warning("clock_set",
                             {{step > Duration() ? "forward" : "back", format_duration(std::chrono::abs(step))}});
        return true;
    }

    void each_second() {
        wake();
        limiter_.probe();
        std::erase_if(queue_.notices(), [&](const auto& keyed) { return limiter_.give_notice(keyed.second); });
        pools_.close_connections_idle_since(queue_.now() - 5s);
        count_lifetime();
        if (const auto usage = backend_->usage_outside_spool()) limiter_.report_usage(*usage);
    }

    void count_lifetime() {
        const auto now = std::chrono::steady_clock::now();
        const auto elapsed = std::chrono::round<Duration>(now - std::exchange(counted_until_, now));
        if (!queue_.messages().paused()) queue_.schedule().advance_clock(elapsed);
    }

    // A backlog flag lasts until there is room for the waiting mail, and a little longer. This keeps it up for mail
    // that has room and still cannot go, as while its relay is down.
    void renew_backlog_flags() {
        if (auto overdue = queue_.schedule().wait_queue().overdue_counters(queue_.now()); !overdue.empty())
            limiter_.update_backlog_flags(std::move(overdue), {});
    }

    bool clear_backlog_flags() {
        const std::vector<DrainedCounter> drained = queue_.schedule().wait_queue().drained_counters();
        if (drained.empty() || !limiter_.update_backlog_flags({}, drained)) return false;
        queue_.schedule().wait_queue().forget_drained(drained);
        return true;
    }

    File lock_;
    std::unique_ptr<Backend> backend_;
    Queue& queue_ = backend_->queue();
    ControlClient milter_;
    LimiterClient limiter_{milter_, queue_.log()};
    Rescan rescan_{queue_, limiter_};
    Dispatcher dispatcher_{queue_, limiter_};
    EventLoop loop_{queue_.log()};
    RelayPools pools_{loop_, queue_, dispatcher_, [this] { wake(); }};
    QueueCommandHandler commands_{queue_, [this](const std::string& relay) { return pools_.outage_of(relay); }};
    std::chrono::steady_clock::time_point counted_until_ = std::chrono::steady_clock::now();
    SteadyTime steady_;
    TimePoint started_ = system_now();
    LoopBudget intake_budget_{2};
    LoopBudget rescan_budget_{10};
    bool woken_ = false;
    bool must_ask_anew_ = false;
    bool stopping_ = false;
    std::promise<void> drained_;
};

Sidecar::Sidecar(const StateDir& state, const QueueSettings& settings, const ReloadHandler& reload)
    : service_(std::make_unique<Service>(state, settings, reload)) {}

Sidecar::~Sidecar() {
    service_->stop();
}

void Sidecar::configure(QueueSettings settings) {
    service_->configure(std::move(settings));
}

}  // namespace mailweir
