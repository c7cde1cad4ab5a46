#include "delayq/backend/shared/shared_intake.hpp"

#include <unistd.h>

#include "delayq/backend/local/local_schedule.hpp"
#include "spool/oldest_files.hpp"

namespace mailweir {

SharedIntake::SharedIntake(const SharedContext& context, const StateDir& state, std::atomic<std::uint64_t>& waiting)
    : context_(context), waiting_(waiting) {
    LocalSchedule::discard(state.schedule());
    if (std::filesystem::exists(state.decisions())) local_decisions_.emplace(state.decisions());
}

SharedIntake::Result SharedIntake::run() {
    constexpr std::size_t batch = 64;
    const Spool& spool = context_.queue.spool();
    OldestFiles files({spool.queue(), spool.incoming()});
    waiting_ = files.list();

    enter_stored();
    const bool carries_pause = local_decisions_ && local_decisions_->paused();
    if (files.empty() && !carries_pause) return Result::moved_all;
    context_.objects.store().require();
    // It may have been unmounted since.
    context_.objects.probe();
    if (carries_pause) {
        SharedMessageStore(context_.objects, context_.script).set_paused(true);
        local_decisions_->set_paused(false);
    }

    bool moved_all = true;
    while (!files.empty() && !context_.stopping) {
        if (!table_.has_room()) return Result::no_room;
        const std::vector<std::string> names = files.oldest(batch);
        moved_all = move(names) && moved_all;
        files.drop(names);
    }
    return moved_all ? Result::moved_all : Result::left_some;
}

bool SharedIntake::move(const std::vector<std::string>& names) {
    const Spool& spool = context_.queue.spool();
    std::vector<Upload> uploads;
    std::vector<std::string> ids;
    for (const std::string& name : names) {
        const Path file =
            (::access((spool.queue() / name).c_str(), F_OK) == 0 ? spool.queue() : spool.incoming()) / name;
        auto envelope = spool.examine(file, context_.queue.log());
        if (!envelope) continue;
        ids.push_back(envelope->id);
        uploads.push_back(
            {file, std::move(*envelope), local_decisions_ ? local_decisions_->on(ids.back()) : Decision()});
    }
    // Before a crash it may have been stored, and since then even delivered or deleted.
    const auto presences = table_.look_up(ids, false);
    const std::vector<bool> stored = do_each(context_, uploads.size(), [&](std::size_t i) {
        using Presence = SharedTable::Presence;
        if (presences[i] == Presence::gone)
            context_.queue.log()
                .about(uploads[i].envelope.queue_id)
                .info("delete", {{"id", ids[i]}, {"reason", "this is a copy of mail that has left the shared queue"}});
        else if (presences[i] == Presence::missing || !context_.objects.has(uploads[i].file.filename()))
            context_.objects.put(uploads[i].file, ids[i], uploads[i].decision);
    });

    std::set<Path> directories;
    std::vector<std::string> decided;
    for (std::size_t i = 0; i < uploads.size(); ++i) {
        if (!stored[i]) continue;
        std::filesystem::remove(uploads[i].file);
        directories.insert(uploads[i].file.parent_path());
        if (uploads[i].decision != Decision()) decided.push_back(ids[i]);
        stored_.push_back(std::move(uploads[i]));
        if (waiting_ > 0) --waiting_;  // it may have come since the count
    }
    for (const Path& directory : directories) sync_directory(directory);
    for (const std::string& id : decided)
        if (local_decisions_) local_decisions_->record(id, {});
    enter_stored();
    return std::ranges::count(stored, false) == 0;
}

void SharedIntake::enter_stored() {
    if (stored_.empty()) return;
    context_.loop.run_and_wait([this] {
        context_.queue.freezes().refresh();
        for (; !stored_.empty(); stored_.pop_front())
            context_.queue.admit(stored_.front().file.filename(), stored_.front().envelope, stored_.front().decision);
    });
}

}  // namespace mailweir
