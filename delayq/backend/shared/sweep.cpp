#include "delayq/backend/shared/sweep.hpp"

#include "common/base/hash.hpp"
#include "spool/spool_file.hpp"
#include "spool/spool_name.hpp"

namespace mailweir {

namespace {

bool enter_missing(const SharedContext& context, SharedTable& table, const std::vector<std::string>& files) {
    using Presence = SharedTable::Presence;
    std::vector<std::string> ids(files.size());
    std::ranges::transform(files, ids.begin(), SpoolName::id_in);
    const std::vector<Presence> presences = table.look_up(ids, true);
    std::vector<std::size_t> unknown;
    for (std::size_t i = 0; i < files.size(); ++i)
        if (presences[i] != Presence::known) unknown.push_back(i);

    const std::vector<bool> done = do_each(context, unknown.size(), [&](std::size_t at) {
        const std::size_t i = unknown[at];
        if (presences[i] == Presence::gone) return context.objects.remove(files[i], ids[i]);
        auto found = fetch_sound(context, files[i]);
        if (!found) return;
        std::filesystem::remove(found->first.file);
        context.loop.run_and_wait(
            [&] { context.queue.admit(files[i], std::move(found->second), found->first.decision); });
    });
    return std::ranges::count(done, false) == 0;
}

// Drops the entries whose message is not in the store, since Redis may have lost their removal. A message that came
// after the listing is found by asking for it.
void drop_unlisted(const SharedContext& context, SharedTable& table, const std::vector<std::uint64_t>& listed) {
    SharedTable::Page page{.cursor = SharedTable::first_page};
    do {
        page = table.scan(page.cursor);
        for (const Entry& entry : page.entries) {
            if (std::ranges::binary_search(listed, hash64(entry.file)) || context.objects.has(entry.file)) continue;
            context.objects.probe();
            context.objects.store().require();
            // Unless it is being delivered, and its entry is about to go anyway.
            if (!table.lease_message(entry.id()) || !table.read({entry.id()}).at(0).entry) continue;
            context.queue.note_vanished(entry);
            table.remove(entry.id(), false);
        }
    } while (page.cursor != SharedTable::first_page && !context.stopping);
}

}  // namespace

std::optional<std::pair<Fetched, Envelope>> fetch_sound(const SharedContext& context, const std::string& file) {
    Fetched fetched = context.objects.fetch(file, SpoolName::id_in(file));
    if (fetched.file.empty()) return std::nullopt;
    try {
        Envelope envelope = envelope_in(fetched.file, file);
        return std::pair(std::move(fetched), std::move(envelope));
    } catch (const DamagedFile& damage) {
        context.objects.set_aside(file, damage.what());
        context.queue.log().about("").error("damaged", {{"file", "mail/" + file}, {"reason", damage.what()}});
        return std::nullopt;
    }
}

bool sweep_shared_queue(const SharedContext& context) {
    SharedTable table(context.script);
    while (table.migrate_some() && !context.stopping) {
    }
    const bool was_whole = table.is_whole();
    context.objects.probe();
    SharedMessageStore(context.objects, context.script).copy_pause();
    context.queue.freezes().directives().merge(context.objects.directives());
    context.loop.run_and_wait([&] { context.queue.freezes().refresh(); });

    const std::set<std::string> damaged = context.objects.damaged();
    std::vector<std::uint64_t> listed;
    bool read_all = true;
    context.objects.list([&](std::vector<std::string> files) {
        if (!was_whole && listed.empty() && !files.empty()) context.queue.log().warning("rebuild_schedule", {});
        std::ranges::transform(files, std::back_inserter(listed), hash64);
        std::erase_if(files, [&](const std::string& file) { return damaged.contains(file); });
        read_all = enter_missing(context, table, files) && read_all;
    });
    // One message that cannot be read must not stop all the others, as an outage does.
    context.objects.store().require();
    context.script.redis().require();
    if (context.stopping) return false;
    table.mark_whole();
    std::ranges::sort(listed);
    if (was_whole) drop_unlisted(context, table, listed);
    return read_all;
}

}  // namespace mailweir
