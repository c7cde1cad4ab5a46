#include "delayq/backend/local/local_intake.hpp"

#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>

#include "spool/spool_name.hpp"

namespace mailweir {
namespace {

constexpr std::size_t intake_batch = 200;

// Has the disk fetch the files' ends, where their envelopes are, all at once.
void read_ahead(const Path& directory, const std::vector<std::string>& names) {
    constexpr off_t tail = 16 << 10;
    for (const std::string& name : names)
        if (const Descriptor file(::open((directory / name).c_str(), O_RDONLY | O_CLOEXEC)); file)
            ::posix_fadvise(file.get(), std::max<off_t>(::lseek(file.get(), 0, SEEK_END) - tail, 0), tail,
                            POSIX_FADV_WILLNEED);
}

}  // namespace

LocalIntake::LocalIntake(Queue& queue, std::size_t flood)
    : queue_(queue),
      flood_(flood),
      arrivals_({queue.spool().incoming()}, IN_MOVED_TO),
      unswept_(queue.spool().queue()) {
    make_whole();
}

void LocalIntake::make_whole() {
    if (queue_.schedule().is_whole()) return;
    must_list_ = true;
    unswept_ = std::filesystem::directory_iterator(queue_.spool().queue());
    if (unswept_ != std::filesystem::directory_iterator()) {
        queue_.log().warning("rebuild_schedule", {});
        while (sweep()) {
        }
        // A flood may have left older files in `incoming`.
        while (enter_new()) {
        }
    }
    queue_.schedule().mark_whole();
}

void LocalIntake::drop_entries_without_files() {
    std::vector<PackedId> stored;
    for (const Path& directory : {queue_.spool().incoming(), queue_.spool().queue()})
        for (const auto& file : std::filesystem::directory_iterator(directory))
            stored.push_back(PackedId::cut(SpoolName::id_in(file.path().filename().native())));
    std::ranges::sort(stored);
    std::vector<PackedId> gone;
    queue_.schedule().look_at_index([&](const ScheduleIndex& index) {
        for (const auto& [mail_class, ids] : index.classes())
            std::ranges::copy_if(ids, std::back_inserter(gone),
                                 [&](PackedId id) { return !std::ranges::binary_search(stored, id); });
    });
    queue_.transact([&] {
        for (const PackedId id : gone)
            if (auto entry = queue_.schedule().get(id.text())) {
                queue_.log(LogLevel::info, "left_before_crash", *entry, entry->recipients());
                queue_.schedule().forget(std::move(*entry));
            }
    });
}

void LocalIntake::note_arrivals() {
    const auto names = arrivals_.take();
    if (names)
        for (const std::string& name : *names) waiting_.add(name);
    must_list_ = must_list_ || !names;
}

bool LocalIntake::take_new() {
    note_arrivals();
    const bool has_more = enter_new();
    move_batch();
    if (has_more || must_list_) return true;
    return move_batch_of_flood() || !to_move_.empty();
}

// Returns whether there are more.
bool LocalIntake::enter_new() {
    if (must_list_) waiting_.list();
    must_list_ = false;
    if (!waiting_.empty()) enter_batch();
    if (!uncommitted_.empty() && (waiting_.empty() || uncommitted_.size() >= flood_)) commit();
    return !waiting_.empty();
}

void LocalIntake::enter_batch() {
    const Path incoming = queue_.spool().incoming();
    std::vector<std::string> batch = waiting_.oldest(2 * intake_batch);
    if (batch.size() > intake_batch) {
        std::vector<std::string> next(batch.begin() + intake_batch, batch.end());
        read_ahead_ = std::async(std::launch::async, read_ahead, incoming, std::move(next));
        batch.resize(intake_batch);
    }
    std::vector<std::string> entered;
    queue_.transact_lazily([&] {
        std::ranges::copy_if(batch, std::back_inserter(entered),
                             [&](const std::string& name) { return enter(incoming / name); });
    });
    waiting_.drop(batch);
    std::ranges::move(entered, std::back_inserter(uncommitted_));
}

// A file moves only when its entry is committed, so one whose entry a crash or a fault has undone is still new.
void LocalIntake::commit() {
    queue_.schedule().commit();
    const bool is_flood = !waiting_.empty();
    has_unmoved_ = has_unmoved_ || is_flood;
    for (std::string& name : std::exchange(uncommitted_, {}))
        if (!is_flood)
            to_move_.push_back(std::move(name));
        else if (!queue_.schedule().contains(SpoolName::id_in(name)))
            waiting_.add(std::move(name));
}

void LocalIntake::move_batch() {
    for (std::size_t i = 0; i < intake_batch && !to_move_.empty(); ++i, to_move_.pop_front()) {
        const std::string& name = to_move_.front();
        std::error_code error;
        if (queue_.schedule().contains(SpoolName::id_in(name)))
            move(name);
        else if (std::filesystem::exists(queue_.spool().incoming() / name, error))
            must_list_ = true;
    }
}

// Only while no entry is uncommitted. Returns whether there are more.
bool LocalIntake::move_batch_of_flood() {
    const std::filesystem::directory_iterator end;
    if (has_unmoved_) unmoved_ = std::filesystem::directory_iterator(queue_.spool().incoming());
    has_unmoved_ = false;
    for (std::size_t i = 0; i < intake_batch && unmoved_ != end; ++i, ++unmoved_)
        if (const std::string name = unmoved_->path().filename(); queue_.schedule().contains(SpoolName::id_in(name)))
            move(name);
    return unmoved_ != end;
}

void LocalIntake::move(const std::string& name) {
    std::error_code error;  // it can be delivered from where it is, and look_again() comes back to it
    std::filesystem::rename(queue_.spool().incoming() / name, queue_.spool().queue() / name, error);
}

bool LocalIntake::sweep() {
    const std::filesystem::directory_iterator end;
    std::vector<Path> batch;
    for (; unswept_ != end && batch.size() < intake_batch; ++unswept_) batch.push_back(unswept_->path());
    if (batch.empty()) return false;
    try {
        queue_.transact([&] {
            for (const Path& file : batch) has_skipped_ = !enter(file) || has_skipped_;
        });
    } catch (...) {
        unswept_ = std::filesystem::directory_iterator(queue_.spool().queue());
        throw;
    }
    return unswept_ != end;
}

void LocalIntake::look_again() {
    // A listing would take the files that a flood has left for new ones.
    if (!has_unmoved_ && unmoved_ == std::filesystem::directory_iterator()) must_list_ = true;
    if (!has_skipped_ || unswept_ != std::filesystem::directory_iterator()) return;
    unswept_ = std::filesystem::directory_iterator(queue_.spool().queue());
    has_skipped_ = false;
}

// Whether the file is in the schedule now.
bool LocalIntake::enter(const Path& file) {
    const auto name = SpoolName::parse(file.filename().native());
    if (name && queue_.schedule().contains(name->id)) return true;
    auto envelope = queue_.spool().examine(file, queue_.log());
    if (!envelope) return false;
    queue_.admit(file.filename(), std::move(*envelope));
    return true;
}

}  // namespace mailweir
