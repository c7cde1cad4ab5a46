#include "delayq/backend/shared/shared_intake.hpp"

#include <unistd.h>

#include "delayq/backend/local/local_schedule.hpp"
#include "delayq/spool/oldest_files.hpp"

namespace mailweir {

Ferry::Ferry(const Errand& errand, const StateDir& state, std::atomic<std::uint64_t>& waiting)
    : errand_(errand), waiting_(waiting) {
    LocalSchedule::discard(state.schedule());
    if (std::filesystem::exists(state.decisions())) local_decisions_.emplace(state.decisions());
}

bool Ferry::run() {
    constexpr std::size_t batch = 64;
    const Spool& spool = errand_.queue.spool();
    FileLine files({spool.queue(), spool.incoming()});
    waiting_ = files.list();

    enter_stored();
    const bool carries_pause = local_decisions_ && local_decisions_->paused();
    if (files.empty() && !carries_pause) return false;
    errand_.shelves.store().require();
    // It may have been unmounted since.
    errand_.shelves.probe();
    if (carries_pause) {
        SharedDepot(errand_.shelves, errand_.script).set_paused(true);
        local_decisions_->set_paused(false);
    }

    bool moved_all = true;
    while (!files.empty() && !errand_.stopping) {
        const std::vector<std::string> names = files.oldest(batch);
        moved_all = move(names) && moved_all;
        files.drop(names);
    }
    return !moved_all;
}

bool Ferry::move(const std::vector<std::string>& names) {
    const Spool& spool = errand_.queue.spool();
    std::vector<Cargo> cargo;
    std::vector<std::string> ids;
    for (const std::string& name : names) {
        const Path file =
            (::access((spool.queue() / name).c_str(), F_OK) == 0 ? spool.queue() : spool.incoming()) / name;
        auto envelope = spool.examine(file, errand_.queue.log());
        if (!envelope) continue;
        ids.push_back(envelope->id);
        cargo.push_back({file, std::move(*envelope), local_decisions_ ? local_decisions_->on(ids.back()) : Decision()});
    }
    // Before a crash it may have been stored, and since then even delivered or deleted.
    const auto presences = schedule_.look_up(ids, false);
    const std::vector<bool> stored = do_each(errand_, cargo.size(), [&](std::size_t i) {
        using Presence = SharedSchedule::Presence;
        if (presences[i] == Presence::gone)
            errand_.queue.log()
                .about(cargo[i].envelope.queue_id)
                .info("delete", {{"id", ids[i]}, {"reason", "this is a copy of mail that has left the shared queue"}});
        else if (presences[i] == Presence::missing || !errand_.shelves.has(cargo[i].file.filename()))
            errand_.shelves.put(cargo[i].file, ids[i], cargo[i].decision);
    });

    std::set<Path> directories;
    std::vector<std::string> decided;
    for (std::size_t i = 0; i < cargo.size(); ++i) {
        if (!stored[i]) continue;
        std::filesystem::remove(cargo[i].file);
        directories.insert(cargo[i].file.parent_path());
        if (cargo[i].decision != Decision()) decided.push_back(ids[i]);
        stored_.push_back(std::move(cargo[i]));
        if (waiting_ > 0) --waiting_;  // it may have come since the count
    }
    for (const Path& directory : directories) sync_directory(directory);
    for (const std::string& id : decided)
        if (local_decisions_) local_decisions_->record(id, {});
    enter_stored();
    return std::ranges::count(stored, false) == 0;
}

void Ferry::enter_stored() {
    if (stored_.empty()) return;
    errand_.loop.run_there([this] {
        errand_.queue.freezes().refresh();
        for (; !stored_.empty(); stored_.pop_front())
            errand_.queue.admit(stored_.front().file.filename(), stored_.front().envelope, stored_.front().decision);
    });
}

}  // namespace mailweir
