#include "delayq/backend/shared/unshare.hpp"

#include <fcntl.h>

#include "delayq/backend/shared/sweep.hpp"
#include "delayq/spool/spool_name.hpp"
#include "limiter/controls/directive_file.hpp"

namespace mailweir {

namespace {

// Returns whether the message is out of the shared queue.
bool take_over(const Errand& errand, const std::string& file) {
    SharedSchedule schedule(errand.script);
    Entry entry{.file = file, .envelope = {.id = SpoolName::id_in(file)}};
    const auto turn = schedule.lines().seize(entry.id());
    if (!turn) return false;
    const bool is_gone = schedule.look_up({entry.id()}, false).at(0) == SharedSchedule::Presence::gone;
    if (const auto found = is_gone ? std::nullopt : fetch_sound(errand, file)) {
        const Path& copy = found->first.file;
        File(copy, O_RDONLY).sync();
        Decision decision = found->first.decision;
        decision.revision = 0;
        if (decision != Decision()) errand.loop.run_there([&] { errand.queue.depot().record(entry, decision); });
        if (!schedule.lines().keep_turn(*turn)) return false;
        std::filesystem::rename(copy, errand.queue.spool().incoming() / file);
        sync_directory(errand.queue.spool().incoming());
    } else if (!is_gone) {
        return !errand.shelves.has(file);
    }
    errand.shelves.remove(file, entry.id());
    // Not for good: it may be shared again.
    schedule.forget(entry);
    return true;
}

}  // namespace

bool take_over_orders(const Errand& errand, const StateDir& state, DirectiveExchange& exchange) {
    Directives& directives = errand.queue.freezes().directives();
    directives.merge(errand.shelves.directives());
    errand.script.redis().use([&] { exchange.run(errand.script.now()); });
    // The milter learns of them from Redis, and only its file outlasts this process.
    Directives saved;
    saved.merge(load_directives(state.directives()));
    const auto is_unsaved = [&](const Directive& directive) {
        return directive.kind == Directive::Kind::freeze && directive.in_force &&
               !saved.is_frozen(directive.counter.key);
    };
    if (std::ranges::any_of(directives.all(), is_unsaved)) return false;
    if (errand.shelves.pause().paused) errand.loop.run_there([&] { errand.queue.depot().set_paused(true); });
    return true;
}

std::uint64_t unshare(const Errand& errand) {
    std::vector<std::string> files;
    const std::set<std::string> damaged = errand.shelves.damaged();
    errand.shelves.list([&](const auto& some) { files.insert(files.end(), some.begin(), some.end()); });
    const std::size_t listed = files.size();
    std::erase_if(files, [&](const std::string& file) { return damaged.contains(file); });
    std::ranges::sort(files);
    std::uint64_t left = listed - files.size();
    for (const std::string& file : files)
        if (errand.stopping || !take_over(errand, file)) ++left;
    return left;
}

}  // namespace mailweir
