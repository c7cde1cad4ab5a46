#include "delayq/sidecar.hpp"

#include <unistd.h>

#include <future>

#include "common/control_call.hpp"
#include "delayq/courier.hpp"
#include "delayq/desk.hpp"
#include "delayq/intake.hpp"
#include "delayq/review.hpp"
#include "delayq/spool/attempt.hpp"
#include "delayq/timekeeper.hpp"

namespace mailweir {

using namespace std::chrono_literals;

class Sidecar::Service {
public:
    Service(const StateDir& state, QueueSettings settings, const ReloadHandler& reload)
        : lock_(state.lock_for("delayq")),
          queue_(state, std::move(settings)),
          milter_("milter", state.milter_control(), 2s) {
        serve_control(loop_, state.delayq_control(), handlers(reload));
        loop_.whenever_readable(intake_.descriptor(), [this] { work(); });
        loop_.every(1s, [this] { each_second(); });
        loop_.every(mark_grace / 3, [this] { renew_marks(); });
        loop_.every(1min, [this] { intake_.look_again(); });
        limiter_.probe();
        queue_.log().info("ready", {{"paused", queue_.decisions().paused() ? "true" : ""}});
        wake();
        loop_.start();
    }

    void stop() {
        loop_.post([this] {
            dispatcher_.stop();
            stopping_ = true;
            wake();
        });
        drained_.get_future().wait_for(3s);
        loop_.stop();
        courier_.close_connections_idle_since(TimePoint::max());
        queue_.log().info("stop");
    }

    void configure(QueueSettings settings) {
        loop_.post([this, settings = std::move(settings)] {
            queue_.configure(settings);
            courier_.configure();
            review_.restart();
            wake();
        });
    }

private:
    ControlHandlers handlers(const ReloadHandler& reload) {
        ControlHandlers handlers;
        handle<Reload>(handlers, [reload](const Reload&) { return reload(); });
        handle<WorkOnMail>(handlers, [this](const WorkOnMail& request) {
            queue_.freezes().refresh();
            intake_.take_new();  // so that mail is there as soon as its client has the 250
            if (request.verb == Verb::flush || request.verb == Verb::release) courier_.try_relays_now();
            wake();
            return desk_.work_on(request, system_now());
        });
        handle<ShowMail>(handlers, [this](const ShowMail& request) { return desk_.show(request.id, system_now()); });
        handle<SetPaused>(handlers, [this](const SetPaused& request) {
            count_lifetime();
            wake();
            return desk_.set_paused(request.paused);
        });
        handle<AskReview>(handlers, [this](const AskReview&) {
            limiter_.probe();
            work();
            return ReviewProgress{review_.is_running(), queue_.stranded()};
        });
        handle<AskForbiddenRelays>(handlers, [this](const AskForbiddenRelays&) {
            std::vector<std::string> names;
            for (const Relay& relay : queue_.settings().relays)
                if (relay.address.is_unix() && ::access(relay.address.path.c_str(), W_OK) != 0)
                    names.push_back(relay.name);
            return names;
        });
        handle<AskSidecarStatus>(handlers, [this](const AskSidecarStatus& request) {
            if (request.max_age) courier_.check_relays(system_now() - *request.max_age, system_now());
            return SidecarStatus{started_, queue_.decisions().paused(), queue_.expired(), queue_.schedule().totals(),
                                 courier_.relay_statuses()};
        });
        handle<IsAttempt>(handlers, [this](const IsAttempt& request) {
            return dispatcher_.any_delivery(
                [&](const Delivery& delivery) { return delivery.secret == request.secret; });
        });
        handle<IsReleasingFrom>(handlers, [this](const IsReleasingFrom& request) {
            return dispatcher_.any_delivery([&](const Delivery& delivery) {
                return request.sender == (delivery.standing.returning ? "" : delivery.entry.envelope.message.sender);
            });
        });
        return handlers;
    }

    void wake() {
        if (std::exchange(woken_, true)) return;
        loop_.post([this] {
            woken_ = false;
            work();
        });
    }

    // One step of everything. If it throws, each_second() tries again.
    void work() {
        const TimePoint now = system_now();
        dispatcher_.store_outcomes(now);
        if (stopping_ && dispatcher_.busy().messages.empty()) {
            stopping_ = false;
            drained_.set_value();
        }
        queue_.freezes().refresh();
        if (queue_.freezes().take_change()) review_.restart();
        if (limiter_.take_change()) {
            queue_.schedule().lines().open_all();
            review_.restart();
            renew_marks();
        }
        bool more = false;
        for (const bool has_more : {intake_.take_new(), intake_.sweep(), review_.step(), end_timers(queue_, now),
                                    expire(queue_, dispatcher_.busy()), courier_.dispatch(now), clear_marks()})
            more = more || has_more;
        if (more) return wake();

        std::optional<TimePoint> next = courier_.next_wake(now);
        if (const auto due = queue_.schedule().next_due()) keep_earliest(next, *due);
        if (next && *next - now <= 2s) loop_.set_alarm(*next - system_now(), [this] { work(); });
    }

    void each_second() {
        wake();
        limiter_.probe();
        std::erase_if(queue_.notices(), [&](const auto& keyed) { return limiter_.give_notice(keyed.second); });
        courier_.close_connections_idle_since(system_now() - 5s);
        count_lifetime();
    }

    void count_lifetime() {
        const auto now = std::chrono::steady_clock::now();
        const auto elapsed = std::chrono::round<Duration>(now - std::exchange(counted_until_, now));
        if (!queue_.decisions().paused()) queue_.schedule().advance_clock(elapsed);
    }

    // A mark outlasts the wait for room by itself. This is for mail that has room and still cannot go.
    void renew_marks() {
        if (auto overdue = queue_.schedule().lines().overdue(system_now()); !overdue.empty())
            limiter_.update_marks(std::move(overdue), {});
    }

    bool clear_marks() {
        const std::vector<LineEnd> ended = queue_.schedule().lines().ended();
        if (ended.empty() || !limiter_.update_marks({}, ended)) return false;
        queue_.schedule().lines().forget(ended);
        return true;
    }

    File lock_;
    Queue queue_;
    ControlClient milter_;
    LimiterLink limiter_{milter_, queue_.log()};
    Intake intake_{queue_};
    Review review_{queue_, limiter_};
    Dispatcher dispatcher_{queue_, limiter_};
    EventLoop loop_{queue_.log()};
    Courier courier_{loop_, queue_, dispatcher_, [this] { wake(); }};
    Desk desk_{queue_, [this](const std::string& relay) { return courier_.health_of(relay); }};
    std::chrono::steady_clock::time_point counted_until_ = std::chrono::steady_clock::now();
    TimePoint started_ = system_now();
    bool woken_ = false;
    bool stopping_ = false;
    std::promise<void> drained_;
};

Sidecar::Sidecar(const StateDir& state, QueueSettings settings, const ReloadHandler& reload)
    : service_(std::make_unique<Service>(state, std::move(settings), reload)) {}

Sidecar::~Sidecar() {
    service_->stop();
}

void Sidecar::configure(QueueSettings settings) {
    service_->configure(std::move(settings));
}

}  // namespace mailweir
