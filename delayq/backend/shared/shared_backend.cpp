#include "delayq/backend/shared/shared_backend.hpp"

#include <sys/inotify.h>

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "delayq/backend/shared/shared_url_file.hpp"
#include "delayq/backend/shared/sweep.hpp"

namespace mailweir {

using namespace std::chrono_literals;

namespace {

QueueTraits traits_of(const SharedSettings& settings) {
    return {.releases_without_limiter = false,  // another node's limiter can judge the mail
            .wait_for_limiter = 1s,             // a gate that is shut keeps the other nodes waiting too
            .shares_counter_store = true,
            .follows_system_clock = false,  // all nodes go by Redis's clock
            .store_threads = 4,
            .lease = settings.lease};
}

}  // namespace

SharedBackend::SharedBackend(const StateDir& state, const QueueSettings& settings)
    : shared_(state, settings.shared.value()),
      queue_(state, settings, std::make_unique<SharedMessageStore>(shared_.objects, shared_.script),
             std::make_unique<SharedSchedule>(shared_.script), traits_of(shared_.settings)) {
    send_heartbeat();
}

void SharedBackend::start(EventLoop& loop, std::function<void()> on_change) {
    context_.emplace(SharedContext{shared_.objects, shared_.script, queue_, loop, shared_.stopping});
    on_change_ = std::move(on_change);
    queue_.freezes().share_by([this] { shared_.script.redis().use([this] { exchange_.run(shared_.script.now()); }); });

    watcher_.every(500ms, [this] { send_heartbeat(); });
    watcher_.every(100ms, [this] { poll_for_changes(); });

    intake_.emplace(*context_, shared_.state, to_upload_);
    arrivals_.emplace(std::vector{queue_.spool().incoming()}, IN_MOVED_TO);
    uploader_.whenever_readable(arrivals_->descriptor(), [this] {
        std::ignore = arrivals_->take();
        upload();
    });
    uploader_.post([this] { upload(); });

    sweeper_.post([this] {
        sweep_if_due();
        first_sweep_.set_value();
    });
    sweeper_.every(250ms, [this] { sweep_if_due(); });

    for (EventLoop* thread : {&watcher_, &uploader_, &sweeper_}) thread->start();
}

void SharedBackend::wait_until_ready() {
    first_sweep_.get_future().wait_for(2s);
}

void SharedBackend::stop() {
    shared_.stopping = true;
    for (EventLoop* thread : {&watcher_, &uploader_, &sweeper_}) thread->stop();
}

void SharedBackend::require_available() const {
    shared_.script.redis().require();
    shared_.objects.store().require();
}

std::vector<std::string> SharedBackend::unseen_mail() {
    const RedisReply reply = shared_.script.run("unseen");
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

std::optional<SharedUsage> SharedBackend::usage_outside_spool() {
    return schedule_.usage(queue_.settings().limits);
}

std::optional<SharedStatus> SharedBackend::shared_status() const {
    SharedStatus status = shared_.status();
    status.rebuilding = !shared_.script.whole();
    status.has_stuck_mail = upload_fails_ || sweep_fails_;
    status.is_full = to_upload_ > 0 && is_full_;
    status.to_move = to_upload_;
    return status;
}

// It asks for a sweep when Redis has come back, since that may have lost writes, and when a node has died, since that
// may have stored mail without entering it.
void SharedBackend::send_heartbeat() {
    Dependency& redis = shared_.script.redis();
    const bool is_up = redis.probe([this] {
        shared_.redis.follow_topology();
        const RedisReply reply = shared_.script.run_even_if_down(
            "beat", {{"node", shared_.node}, {"url", shared_.settings.url}, {"waiting", to_upload_.load()}});
        if (!reply.items.empty())
            throw std::runtime_error("Redis still schedules mail that is in " + printable(reply.items[0].text));
        if (number_in(reply) > 0) must_sweep_ = true;
    });
    if (const TimePoint since = redis.availability().since; is_up && std::exchange(up_since_, since) != since)
        must_sweep_ = true;
}

// This polls, because a message that Redis publishes could be missed.
void SharedBackend::poll_for_changes() {
    if (!shared_.attempt([this] { shared_.script.run("look"); })) return;
    const std::uint64_t edition = shared_.script.edition();
    if (std::exchange(seen_edition_, edition) != edition) context_->loop.post(on_change_);
}

void SharedBackend::upload() {
    shared_.attempt([this] {
        const SharedIntake::Result result = intake_->run();
        upload_fails_ = result == SharedIntake::Result::left_some;
        const bool is_full = result == SharedIntake::Result::no_room;
        if (!is_full_.exchange(is_full) && is_full)
            shared_.log.warning("shared_full", {{"reason", "Redis has reached its maxmemory"},
                                                {"effect", "new held mail waits on this node"}});
    });
    uploader_.set_alarm(upload_fails_ ? 10s : 1s, [this] { upload(); });
}

void SharedBackend::sweep_if_due() {
    const SharedSettings& settings = shared_.settings;
    const SteadyTime now = std::chrono::steady_clock::now();
    if (now >= next_probe_ || !shared_.objects.store().is_up()) {
        next_probe_ = now + 10s;
        if (!shared_.objects.probe()) return;
        save_shared_url(shared_.state.shared(), settings.url);
        shared_.objects.remove_old_copies();
    }
    if (now < pause_until_ || !shared_.script.redis().is_up()) return;
    const bool went_well = shared_.attempt([&] {
        copy_directives();
        if (!must_sweep_.exchange(false) && shared_.script.whole() && now < next_sweep_) return;
        next_sweep_ = now;
        const bool read_all = sweep_shared_queue(*context_);
        sweep_fails_ = !read_all;
        next_sweep_ = std::chrono::steady_clock::now() +
                      (read_all ? settings.sweep_interval : std::min<Duration>(settings.sweep_interval, 1min));
    });
    if (!went_well) pause_until_ = std::chrono::steady_clock::now() + 1s;
}

// The object store gets a copy, so that frozen mail stays frozen even if Redis and all of today's nodes are lost.
void SharedBackend::copy_directives() {
    Directives& directives = queue_.freezes().directives();
    if (directives.edition() == copied_edition_) return;
    directives.merge(shared_.objects.directives());
    directives.end_lapsed(shared_.script.now());
    const std::uint64_t edition = directives.edition();
    shared_.objects.set_directives(directives.all());
    copied_edition_ = edition;
}

}  // namespace mailweir
