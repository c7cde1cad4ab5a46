#include "delayq/backend/shared/unshare.hpp"

#include <fcntl.h>

#include "delayq/backend/shared/sweep.hpp"
#include "delayq/spool/spool_name.hpp"
#include "limiter/controls/directive_file.hpp"

namespace mailweir {

namespace {

// Returns whether the message is out of the shared queue.
bool take_over(const SharedContext& context, const std::string& file) {
    SharedSchedule schedule(context.script);
    Entry entry{.file = file, .envelope = {.id = SpoolName::id_in(file)}};
    const auto turn = schedule.wait_queue().seize(entry.id());
    if (!turn) return false;
    const bool is_gone = schedule.look_up({entry.id()}, false).at(0) == SharedSchedule::Presence::gone;
    if (const auto found = is_gone ? std::nullopt : fetch_sound(context, file)) {
        const Path& copy = found->first.file;
        File(copy, O_RDONLY).sync();
        Decision decision = found->first.decision;
        decision.revision = 0;
        if (decision != Decision()) context.loop.run_there([&] { context.queue.messages().record(entry, decision); });
        if (!schedule.wait_queue().keep_turn(*turn)) return false;
        std::filesystem::rename(copy, context.queue.spool().incoming() / file);
        sync_directory(context.queue.spool().incoming());
    } else if (!is_gone) {
        return !context.objects.has(file);
    }
    context.objects.remove(file, entry.id());
    // Not for good: it may be shared again.
    schedule.forget(entry);
    return true;
}

}  // namespace

bool take_over_orders(const SharedContext& context, const StateDir& state, DirectiveExchange& exchange) {
    Directives& directives = context.queue.freezes().directives();
    directives.merge(context.objects.directives());
    context.script.redis().use([&] { exchange.run(context.script.now()); });
    // The milter learns of them from Redis, and only its file outlasts this process.
    Directives saved;
    saved.merge(load_directives(state.directives()));
    const auto is_unsaved = [&](const Directive& directive) {
        return directive.kind == Directive::Kind::freeze && directive.in_force &&
               !saved.is_frozen(directive.counter.key);
    };
    if (std::ranges::any_of(directives.all(), is_unsaved)) return false;
    if (context.objects.pause().paused) context.loop.run_there([&] { context.queue.messages().set_paused(true); });
    return true;
}

std::uint64_t unshare(const SharedContext& context) {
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

}  // namespace mailweir
