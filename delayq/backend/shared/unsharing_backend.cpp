#include "delayq/backend/shared/unsharing_backend.hpp"

#include <fcntl.h>

#include "delayq/backend/shared/sweep.hpp"
#include "limiter/controls/directive_file.hpp"
#include "spool/spool_name.hpp"

namespace mailweir {

namespace {

// Moves one message into the spool. Returns whether it is out of the shared queue.
bool take_over(const SharedContext& context, const std::string& file) {
    SharedTable table(context.script);
    Entry entry{.file = file, .envelope = {.id = SpoolName::id_in(file)}};
    const auto turn = table.lease_message(entry.id());
    if (!turn) return false;
    const bool is_gone = table.look_up({entry.id()}, false).at(0) == SharedTable::Presence::gone;
    if (const auto found = is_gone ? std::nullopt : fetch_sound(context, file)) {
        const Path& copy = found->first.file;
        File(copy, O_RDONLY).sync();
        Decision decision = found->first.decision;
        decision.revision = 0;
        if (decision != Decision())
            context.loop.run_and_wait([&] { context.queue.messages().record(entry, decision); });
        if (!table.renew_lease(*turn)) return false;
        std::filesystem::rename(copy, context.queue.spool().incoming() / file);
        sync_directory(context.queue.spool().incoming());
    } else if (!is_gone) {
        return !context.objects.has(file);
    }
    context.objects.remove(file, entry.id());
    // It is not recorded as gone for good, since it may be shared again.
    table.remove(entry.id(), false);
    return true;
}

// Takes over the freezes and the pause. No mail may move until this has returned true.
bool take_over_controls(const SharedContext& context, const StateDir& state, DirectiveExchange& exchange) {
    Directives& directives = context.queue.freezes().directives();
    directives.merge(context.objects.directives());
    context.script.redis().use([&] { exchange.run(context.script.now()); });
    // The milter learns of them from Redis, and only its file outlasts this process.
    Directives saved;
    saved.merge(load_directives(state.directives()));
    const auto is_unsaved = [&](const Directive& directive) {
        return directive.kind == Directive::Kind::freeze && directive.in_force && !saved.is_in_force(directive);
    };
    if (std::ranges::any_of(directives.all(), is_unsaved)) return false;
    if (context.objects.pause().paused) context.loop.run_and_wait([&] { context.queue.messages().set_paused(true); });
    return true;
}

// Returns how many messages it has had to leave in the shared queue.
std::uint64_t take_over_all(const SharedContext& context) {
    while (SharedTable(context.script).migrate_some() && !context.stopping) {
    }
    std::vector<std::string> files;
    const std::set<std::string> damaged = context.objects.damaged();
    context.objects.list([&](const auto& some) { files.insert(files.end(), some.begin(), some.end()); });
    const std::size_t listed = files.size();
    std::erase_if(files, [&](const std::string& file) { return damaged.contains(file); });
    std::ranges::sort(files);
    std::uint64_t left = listed - files.size();
    for (const std::string& file : files)
        if (context.stopping || !take_over(context, file)) ++left;
    return left;
}

}  // namespace

UnsharingBackend::UnsharingBackend(const StateDir& state, const QueueSettings& settings)
    : LocalBackend(state, settings), shared_(state, settings.shared.value()) {
    announce_leaving();
}

void UnsharingBackend::start(EventLoop& loop, std::function<void()> on_change) {
    LocalBackend::start(loop, std::move(on_change));
    context_.emplace(SharedContext{shared_.objects, shared_.script, queue(), loop, shared_.stopping});
    watcher_.every(std::chrono::milliseconds(500), [this] { announce_leaving(); });
    mover_.post([this] { move_mail_and_repeat(); });
    watcher_.start();
    mover_.start();
}

void UnsharingBackend::stop() {
    shared_.stopping = true;
    watcher_.stop();
    mover_.stop();
}

std::optional<SharedStatus> UnsharingBackend::shared_status() const {
    SharedStatus status = shared_.status();
    status.unsharing = true;
    status.to_move = left_.load();
    return status;
}

void UnsharingBackend::announce_leaving() {
    shared_.script.redis().probe([this] {
        shared_.redis.follow_topology();
        shared_.script.run_even_if_down("leave", {{"node", shared_.node}});
    });
}

void UnsharingBackend::move_mail_and_repeat() {
    std::optional<std::uint32_t> left;
    if (shared_.objects.probe())
        shared_.attempt([&] {
            has_controls_ = has_controls_ || take_over_controls(*context_, shared_.state, exchange_);
            if (has_controls_) left = static_cast<std::uint32_t>(take_over_all(*context_));
        });
    if (left_.exchange(left) != left && left == 0) {
        std::filesystem::remove(shared_.state.shared());
        shared_.log.info("unshared", {{"url", shared_.settings.url}});
    }
    mover_.set_alarm(std::chrono::seconds(2), [this] { move_mail_and_repeat(); });
}

}  // namespace mailweir
