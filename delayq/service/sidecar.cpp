#include "delayq/service/sidecar.hpp"

#include <unistd.h>

#include <atomic>
#include <future>

#include "common/base/losses.hpp"
#include "common/base/steady_time.hpp"
#include "common/control/call.hpp"
#include "delayq/delivery/relay_pools.hpp"
#include "delayq/model/tags.hpp"
#include "delayq/scheduler/timers.hpp"
#include "delayq/service/deleted_mail.hpp"
#include "delayq/service/engine.hpp"
#include "delayq/service/forecaster.hpp"
#include "delayq/service/mta_holds.hpp"
#include "delayq/service/open_backend.hpp"
#include "delayq/service/queue_command_handler.hpp"
#include "history/history_writer.hpp"

namespace mailweir {

using namespace std::chrono_literals;

class Sidecar::Service {
public:
    Service(const StateDir& state, const QueueSettings& settings, const ControlHandlers& quick,
            const SlowControlHandlers& slow)
        : lock_(state.lock_for("delayq")),
          history_(state, Log("delayq"), settings.history, settings.addresses),
          mta_holds_(state, settings, history_),
          backend_(open_backend(state, settings)),
          milter_(loop_, "milter", state.milter_control(), 2s),
          engine_(*backend_, milter_, state.attempts(), [this] { wake(); }),
          forecaster_(state, queue_.events(), [this](const Forecaster::QueueWork& work) { work_for_forecast(work); }),
          deleted_(state, settings, history_, [this](const std::string& id) { return reopen_id(id); }) {
        queue_.events().note_in_history = [this](HistoryEvent event) { history_.note(std::move(event)); };
        queue_.events().passed = &mta_holds_.releases();
        serve_control(loop_, state.delayq_control(), with_own_handlers(quick), with_command_handlers(slow));
        if (const auto lease = queue_.traits().lease)
            loop_.every(*lease / 3, [this] { if_possible([this] { dispatcher_.keep_turns(); }); });
        loop_.every(1s, [this] { if_possible([this] { each_second(); }); });
        loop_.every(backlog_flag_grace / 3,
                    [this] { if_possible([this] { engine_.changes().renew_backlog_flags(); }); });
        engine_.limiter().probe();
        wake();
        const bool paused = queue_.messages().paused();
        backend_->start(loop_, [this] { work(); });
        network_.start();
        loop_.start();
        forecaster_.start();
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
        deleted_.stop();
        forecaster_.stop();
        backend_->stop();
        loop_.stop();
        engine_.threads().stop();
        network_.stop();
        pools_.close_connections_idle_since(TimePoint::max());
        queue_.log().info("stop");
    }

    void configure(QueueSettings settings) {
        history_.configure(settings.history, settings.addresses);
        mta_holds_.configure(settings);
        deleted_.configure(settings);
        loop_.post([this, settings = std::move(settings)] {
            engine_.changes().configure(settings);
            pools_.configure();
            forecaster_.note_change();
            wake();
        });
    }

private:
    ControlHandlers with_own_handlers(ControlHandlers handlers) {
        handle<AskRescan>(handlers, [this](const AskRescan& request) { return rescan_progress(request.ticket); });
        handle<AskHeldCounts>(handlers, [this](const AskHeldCounts& request) {
            backend_->take_new_mail();
            AskHeldCounts::Reply counts;
            for (const std::string& key : request.keys)
                if (const auto count = queue_.count_with(tag_of_key(key))) counts[key] = *count;
            return counts;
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
                                 .expired = queue_.events().expired,
                                 .will_expire = forecaster_.will_expire(),
                                 .relays = pools_.relay_statuses()};
            status.knows_totals = if_possible([&] { status.totals = queue_.schedule().totals(); });
            status.losses = current_losses();
            status.deleted = deleted_.store().totals();
            status.history_trouble = history_.trouble();
            status.has_unstored_outcomes = dispatcher_.fails_to_store();
            status.damaged = static_cast<std::uint64_t>(
                std::ranges::distance(std::filesystem::directory_iterator(queue_.spool().damaged())));
            status.shared = backend_->shared_status();
            if (status.shared) status.damaged += status.shared->damaged;
            return status;
        });
        handle<AskTestRelease>(handlers, [this](const AskTestRelease&) { return dispatcher_.last_test(); });
        for (auto& [name, handler] : handlers)
            handler = [this, answer = handler](std::string_view request) {
                std::string reply;
                backend_->despite_faults([&] { reply = answer(request); });
                return reply;
            };
        return handlers;
    }

    SlowControlHandlers with_command_handlers(SlowControlHandlers handlers) {
        handlers.emplace(FlushHistory::name, [this](std::string_view) { return history_.flush(); });
        forecaster_.add_handlers(handlers);
        handlers.emplace(MtaQueueCommand::name, [this](std::string_view record) {
            return mta_holds_.work_on(unpack_request<MtaQueueCommand>(record));
        });
        handlers.emplace(DeletedMailCommand::name, [this](std::string_view record) {
            return deleted_.work_on(unpack_request<DeletedMailCommand>(record));
        });
        handle_command<ReadMail>(
            handlers, [](const ReadMail&) {},
            [](const ReadMail& request, QueueCommandHandler& commands, TimePoint) { return commands.read(request); });
        handle_command<QueueCommand>(
            handlers,
            [this](const QueueCommand& request) {
                queue_.freezes().refresh();
                backend_->take_new_mail();  // so that mail is there as soon as its client has the 250
                if (request.verb == QueueAction::flush || request.verb == QueueAction::release) pools_.try_relays_now();
            },
            [this](const QueueCommand& request, QueueCommandHandler& commands, TimePoint now) {
                QueuePage page = commands.work_on(request, now);
                if (request.verb != QueueAction::list) forecaster_.note_change();
                const bool names_mail = !request.selection.ids.empty() || request.only;
                if (page.next.empty() && !names_mail && request.selection.scope.is_whole_site())
                    std::ranges::move(backend_->unseen_mail(), std::back_inserter(page.warnings));
                if (page.next.empty() && !names_mail) lead_on_to_mta_queue(page);
                return page;
            });
        handle_command<ShowMail>(
            handlers, [](const ShowMail&) {},
            [](const ShowMail& request, QueueCommandHandler& commands, TimePoint now) {
                return commands.show(request.id, now, request.scope);
            });
        handle_command<SetPaused>(
            handlers, [this](const SetPaused&) { count_lifetime(); },
            [this](const SetPaused& request, QueueCommandHandler& commands, TimePoint) {
                const bool was_paused = commands.set_paused(request.paused);
                forecaster_.note_change();
                return was_paused;
            });
        return handlers;
    }

    void lead_on_to_mta_queue(QueuePage& page) {
        const bool has_helper = mta_holds_.releases().is_on();
        if (mta_holds_.has_any() || (has_helper && queue_.freezes().directives().has_freezes()))
            page.next = mta_id_prefix;
    }

    // `prepare` runs on the loop, and then `work` by QueueThreads.
    template <class Request>
    void handle_command(SlowControlHandlers& handlers, auto prepare, auto work) {
        handlers.emplace(Request::name, [this, prepare, work](std::string_view record) {
            const auto request = unpack_request<Request>(record);
            backend_->despite_faults([&] { prepare(request); });
            wake();
            return engine_.threads().run([this, work, request, outages = pools_.outages()](Queue& queue) {
                QueueCommandHandler commands(queue, outages, &deleted_.store());
                std::string reply;
                backend_->despite_faults([&] { reply = pack(work(request, commands, queue.now())); });
                return reply;
            });
        });
    }

    // It runs on DeletedMail's thread.
    bool reopen_id(const std::string& id) {
        bool is_free = false;
        loop_.run_and_wait([&] {
            backend_->despite_faults([&] {
                is_free = !queue_.schedule().contains(id);
                if (is_free) queue_.schedule().reopen(id);
            });
        });
        return is_free;
    }

    // It runs on the Forecaster's thread.
    void work_for_forecast(const Forecaster::QueueWork& work) {
        std::future<void> done;
        loop_.run_and_wait([&] {
            backend_->despite_faults([this] { backend_->take_new_mail(); });
            wake();
            QueueSample::Options options{.leaving = dispatcher_.leaving()};
            const RelayOutages outages = pools_.outages();
            for (const auto& [relay, outage] : outages) options.relays_down.insert(relay);
            done = engine_.threads().run([this, &work, options, outages](Queue& queue) {
                backend_->despite_faults([&] { work(queue, options, outages); });
            });
        });
        done.get();
    }

    RescanProgress rescan_progress(std::uint64_t ticket) {
        forecaster_.note_change();
        if (ticket == 0) {
            ticket = ++last_ticket_;
            engine_.limiter().probe([this, ticket] { probed_ticket_ = std::max(probed_ticket_, ticket); });
        }
        work();
        // While the queue is unavailable the rescan stands still, and `reload` must not wait for it.
        const bool goes_on = if_possible([this] { backend_->require_available(); });
        const bool awaits_probe = probed_ticket_ < ticket && ticket <= last_ticket_;
        return {goes_on && (awaits_probe || engine_.rescan().is_awaited()), queue_.events().stranded, ticket};
    }

    // Any thread may call this.
    void wake() {
        if (woken_.exchange(true)) return;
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
        } catch (const ScheduleNotRead&) {
            wake();
            return false;
        } catch (const QueueUnavailable&) {
            return false;
        }
    }

    void work() {
        if_possible([this] { step(); });
    }

    // Sets the alarm for the next step. If it throws, each_second() tries again.
    void step() {
        const TimePoint now = queue_.now();
        if (follow_clock()) return wake();
        const bool more = engine_.step(pools_, now);
        if (stopping_ && !dispatcher_.is_delivering()) {
            stopping_ = false;
            engine_.limiter().probe([this] { drained_.set_value(); });  // after the refunds
        }
        if (more) return wake();
        if (dispatcher_.is_asking()) return;  // the answer brings the next step

        std::optional<TimePoint> next = pools_.next_wake(now);
        if (const auto due = engine_.next_wake(now)) keep_earliest(next, *due);
        if (next && *next - now <= 2s) loop_.set_alarm(*next - queue_.now(), [this] { work(); });
    }

    // Runs a task that a delivery needs done between steps.
    void guard(const std::function<void()>& task) noexcept {
        try {
            if_possible(task);
        } catch (const std::exception& error) {
            queue_.log().error("error", {{"reason", error.what()}});
        }
    }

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
        pools_.close_connections_idle_since(queue_.now() - 5s);
        engine_.each_second();
        count_lifetime();
        const Totals totals = queue_.schedule().totals();
        // A shared queue is not on this node's disk.
        deleted_.set_held_size(queue_.traits().lease ? 0 : sum_of(totals).size);
        if (engine_.limiter().is_up()) forecaster_.follow(totals);
    }

    void count_lifetime() {
        const auto now = std::chrono::steady_clock::now();
        const auto elapsed = std::chrono::round<Duration>(now - std::exchange(counted_until_, now));
        if (!queue_.messages().paused()) queue_.schedule().advance_clock(elapsed);
    }

    File lock_;
    HistoryWriter history_;
    MtaHolds mta_holds_;
    std::unique_ptr<Backend> backend_;
    Queue& queue_ = backend_->queue();
    EventLoop network_{queue_.log()};
    EventLoop loop_{queue_.log()};
    AsyncControlClient milter_;
    Engine engine_;
    Forecaster forecaster_;
    DeletedMail deleted_;
    Dispatcher& dispatcher_ = engine_.dispatcher();
    RelayPools pools_{{loop_, network_, queue_, dispatcher_, [this] { wake(); },
                       [this](const std::function<void()>& task) { guard(task); }}};
    std::chrono::steady_clock::time_point counted_until_ = std::chrono::steady_clock::now();
    SteadyTime steady_;
    TimePoint started_ = system_now();
    std::uint64_t last_ticket_ = 0;
    std::uint64_t probed_ticket_ = 0;
    std::atomic<bool> woken_ = false;
    bool stopping_ = false;
    std::promise<void> drained_;
};

Sidecar::Sidecar(const StateDir& state, const QueueSettings& settings, const ControlHandlers& quick,
                 const SlowControlHandlers& slow)
    : service_(std::make_unique<Service>(state, settings, quick, slow)) {}

Sidecar::~Sidecar() {
    service_->stop();
}

void Sidecar::configure(QueueSettings settings) {
    service_->configure(std::move(settings));
}

}  // namespace mailweir
