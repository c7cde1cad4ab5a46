#include "delayq/backend/shared/shared_backend.hpp"

#include <sys/inotify.h>

#include <future>

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "common/storage/directory_watch.hpp"
#include "delayq/backend/shared/shared_intake.hpp"
#include "delayq/backend/shared/sweep.hpp"
#include "delayq/backend/shared/unshare.hpp"
#include "limiter/controls/directive_exchange.hpp"

namespace mailweir {

using namespace std::chrono_literals;

class SharedBackend::Workers {
public:
    Workers(StateDir of, SharedSettings with)
        : state(std::move(of)),
          settings(std::move(with)),
          objects(settings.folder.empty() ? open_s3_store(settings.s3, [this] { return !stopping; })
                                          : open_folder_store(settings.folder),
                  state.fetched(), [this] {
                      return !settings.unshare && !has_used_store() && script.redis().availability().is_up() &&
                             !script.whole();
                  }) {
        beat();
    }

    void start(Queue& queue, EventLoop& loop, std::function<void()> wake) {
        context_.emplace(SharedContext{objects, script, queue, loop, stopping});
        wake_ = std::move(wake);
        exchange_.emplace(redis, settings.prefix, queue.freezes().directives());
        watcher_.every(500ms, [this] { beat(); });
        if (settings.unshare) {
            sweeper_.post([this] { unshare_and_again(); });
        } else {
            start_sharing(queue);
        }
        for (EventLoop* thread : {&watcher_, &uploader_, &sweeper_}) thread->start();
    }

    void stop() {
        stopping = true;
        for (EventLoop* thread : {&watcher_, &uploader_, &sweeper_}) thread->stop();
    }

    [[nodiscard]] SharedStatus status() const {
        return {.url = settings.url,
                .schedule = script.redis().availability(),
                .messages = objects.store().availability(),
                .rebuilding = !settings.unshare && !script.whole(),
                .unsharing = settings.unshare,
                .has_stuck_mail = intake_fails_ || sweep_fails_,
                .damaged = objects.damaged_count(),
                .to_move =
                    intake_ ? std::optional(waiting_.load()) : std::optional<std::uint64_t>(left_to_unshare_.load())};
    }

    StateDir state;
    SharedSettings settings;
    std::atomic<bool> stopping = false;
    RedisClient redis{settings.redis};
    mutable ScheduleScript script{redis, settings.prefix, settings.lease};
    SharedObjects objects;
    std::promise<void> first_sweep;

private:
    using SteadyTime = std::chrono::steady_clock::time_point;

    [[nodiscard]] bool has_used_store() const {
        return std::filesystem::exists(state.shared()) && trim(read_file(state.shared())) == settings.url;
    }

    void start_sharing(Queue& queue) {
        queue.freezes().share_by([this] { script.redis().use([this] { exchange_->run(script.now()); }); });
        intake_.emplace(*context_, state, waiting_);
        arrivals_.emplace(std::vector{queue.spool().incoming()}, IN_MOVED_TO);
        uploader_.whenever_readable(arrivals_->descriptor(), [this] {
            std::ignore = arrivals_->take();
            ferry();
        });
        uploader_.post([this] { ferry(); });
        watcher_.every(100ms, [this] { look(); });
        sweeper_.post([this] {
            tend_store();
            first_sweep.set_value();
        });
        sweeper_.every(250ms, [this] { tend_store(); });
    }

    // Returns whether the work came to its end.
    bool attempt(const std::function<void()>& work) noexcept {
        try {
            work();
            return true;
        } catch (const SharedQueueDown&) {
            return false;
        } catch (const std::exception& error) {
            if (!stopping) log_.error("error", {{"reason", error.what()}});
            return false;
        }
    }

    // Redis may have lost writes while it was away, and a node that died may have stored mail without entering it.
    void beat() {
        const bool is_up = script.redis().probe([this] {
            redis.follow_topology();
            if (settings.unshare) return static_cast<void>(script.insist("leave", {{"node", node_}}));
            const RedisReply reply =
                script.insist("beat", {{"node", node_}, {"url", settings.url}, {"waiting", waiting_.load()}});
            if (!reply.items.empty())
                throw std::runtime_error("Redis still schedules mail that is in " + printable(reply.items[0].text));
            if (number_in(reply) > 0) must_sweep_ = true;
        });
        if (const TimePoint since = script.redis().availability().since;
            is_up && std::exchange(up_since_, since) != since)
            must_sweep_ = true;
    }

    // Polling stands in for a wake-up that could be missed.
    void look() {
        if (!attempt([this] { script.run("look"); })) return;
        if (std::exchange(seen_edition_, script.edition()) != script.edition()) context_->loop.post(wake_);
    }

    void ferry() {
        attempt([&] { intake_fails_ = intake_->run(); });
        uploader_.set_alarm(intake_fails_ ? 10s : 1s, [this] { ferry(); });
    }

    void tend_store() {
        const SteadyTime now = std::chrono::steady_clock::now();
        if (now >= next_probe_ || !objects.store().availability().is_up()) {
            next_probe_ = now + 10s;
            if (!objects.probe()) return;
            if (!has_used_store()) replace_file(state.shared(), settings.url + '\n');
            objects.remove_old_copies();
        }
        if (now < pause_until_ || !script.redis().availability().is_up()) return;
        const bool went_well = attempt([&] {
            copy_directives();
            if (!must_sweep_.exchange(false) && script.whole() && now < next_sweep_) return;
            next_sweep_ = now;
            const bool read_all = sweep(*context_);
            sweep_fails_ = !read_all;
            next_sweep_ = std::chrono::steady_clock::now() +
                          (read_all ? settings.sweep_interval : std::min<Duration>(settings.sweep_interval, 1min));
        });
        if (!went_well) pause_until_ = std::chrono::steady_clock::now() + 1s;
    }

    // So that frozen mail stays frozen even if Redis and all of today's nodes are lost.
    void copy_directives() {
        Directives& directives = context_->queue.freezes().directives();
        if (directives.edition() == copied_edition_) return;
        directives.merge(objects.directives());
        directives.end_lapsed(script.now());
        const std::uint64_t edition = directives.edition();
        objects.set_directives(directives.all());
        copied_edition_ = edition;
    }

    void unshare_and_again() {
        std::optional<std::uint32_t> left;
        if (objects.probe())
            attempt([&] {
                has_orders_ = has_orders_ || take_over_orders(*context_, state, *exchange_);
                if (has_orders_) left = static_cast<std::uint32_t>(unshare(*context_));
            });
        if (left_to_unshare_.exchange(left) != left && left == 0) {
            std::filesystem::remove(state.shared());
            log_.info("unshared", {{"url", settings.url}});
        }
        sweeper_.set_alarm(2s, [this] { unshare_and_again(); });
    }

    Log log_{"delayq"};
    std::string node_ = host_name() + ':' + state.root().native();
    std::atomic<std::uint64_t> waiting_ = 0;
    std::optional<SharedContext> context_;
    std::function<void()> wake_;
    std::optional<DirectiveExchange> exchange_;
    std::atomic<bool> intake_fails_ = false;
    std::atomic<bool> sweep_fails_ = false;
    std::atomic<bool> must_sweep_ = true;
    std::atomic<std::optional<std::uint32_t>> left_to_unshare_;
    // The watcher's.
    TimePoint up_since_;
    std::uint64_t seen_edition_ = 0;
    // The ferryman's.
    std::optional<SharedIntake> intake_;
    std::optional<DirectoryWatch> arrivals_;
    // The sweeper's.
    SteadyTime next_probe_;
    SteadyTime next_sweep_;
    SteadyTime pause_until_;
    std::uint64_t copied_edition_ = 0;
    bool has_orders_ = false;

    EventLoop watcher_{log_};
    EventLoop uploader_{log_};
    EventLoop sweeper_{log_};
};

SharedBackend::SharedBackend(const StateDir& state, SharedSettings settings)
    : workers_(std::make_unique<Workers>(state, std::move(settings))) {}

SharedBackend::~SharedBackend() = default;

std::unique_ptr<MessageStore> SharedBackend::messages() {
    return std::make_unique<SharedMessageStore>(workers_->objects, workers_->script);
}

std::unique_ptr<Schedule> SharedBackend::schedule() {
    return std::make_unique<SharedSchedule>(workers_->script);
}

void SharedBackend::start(Queue& queue, EventLoop& loop, std::function<void()> wake) {
    workers_->start(queue, loop, std::move(wake));
}

void SharedBackend::wait_for_first_sweep() {
    if (!workers_->settings.unshare) workers_->first_sweep.get_future().wait_for(2s);
}

void SharedBackend::stop() {
    workers_->stop();
}

void SharedBackend::require() const {
    workers_->script.redis().require();
    workers_->objects.store().require();
}

std::vector<std::string> SharedBackend::unseen_mail() {
    const RedisReply reply = workers_->script.run("unseen");
    const std::vector<RedisReply>& waiting = reply.items.at(0).items;
    std::vector<std::string> warnings;
    for (std::size_t i = 0; i + 1 < waiting.size(); i += 2)
        if (const std::uint64_t count = number_in(waiting[i + 1]); count > 0)
            warnings.push_back(
                fmt::format("this leaves out {} that {} has yet to share", counted(count, "message"), waiting[i].text));
    for (const RedisReply& node : reply.items.at(1).items)
        warnings.push_back(fmt::format("this leaves out any mail on {}, whose sidecar is away", node.text));
    return warnings;
}

SharedUsage SharedBackend::held(const SpoolLimits& limits) {
    return SharedSchedule(workers_->script).held(limits);
}

SharedStatus SharedBackend::status() const {
    return workers_->status();
}

void warn_of_mail_left_shared(const StateDir& state, const Log& log) {
    if (std::filesystem::exists(state.shared()))
        log.warning("left_shared", {{"url", trim(read_file(state.shared()))},
                                    {"reason", "mail may be left there: set shared again, with unshare = true"},
                                    {"file", state.shared().native()}});
}

}  // namespace mailweir
