#include "delayq/backend/local/local_intake.hpp"

#include <fcntl.h>
#include <sys/inotify.h>
#include <unistd.h>

#include <algorithm>

#include "delayq/spool/spool_name.hpp"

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

LocalIntake::LocalIntake(Queue& queue)
    : queue_(queue), arrivals_({queue.spool().incoming()}, IN_MOVED_TO), unswept_(queue.spool().queue()) {
    make_whole();
}

void LocalIntake::make_whole() {
    if (queue_.schedule().is_whole()) return;
    must_list_ = true;
    unswept_ = std::filesystem::directory_iterator(queue_.spool().queue());
    if (unswept_ != std::filesystem::directory_iterator()) queue_.log().warning("rebuild_schedule", {});
    while (sweep()) {
    }
    queue_.schedule().mark_whole();
}

void LocalIntake::note_arrivals() {
    const auto names = arrivals_.take();
    if (names)
        for (const std::string& name : *names) waiting_.add(name);
    must_list_ = must_list_ || !names;
}

bool LocalIntake::take_new() {
    // In a flood each batch touches a page for each sender, so many batches share a commit.
    constexpr std::size_t max_uncommitted = 8000;
    note_arrivals();
    if (must_list_) waiting_.list();
    must_list_ = false;
    if (!waiting_.empty()) enter_batch();
    if (!uncommitted_.empty() && (waiting_.empty() || uncommitted_.size() >= max_uncommitted)) {
        queue_.schedule().commit();
        std::ranges::move(std::exchange(uncommitted_, {}), std::back_inserter(to_move_));
    }
    move_batch();
    return !waiting_.empty() || !to_move_.empty() || must_list_;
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
void LocalIntake::move_batch() {
    const Path incoming = queue_.spool().incoming();
    const Path queue = queue_.spool().queue();
    for (std::size_t i = 0; i < intake_batch && !to_move_.empty(); ++i, to_move_.pop_front()) {
        const std::string& name = to_move_.front();
        std::error_code error;  // it can be delivered from where it is, and look_again() comes back to it
        if (queue_.schedule().contains(SpoolName::id_in(name)))
            std::filesystem::rename(incoming / name, queue / name, error);
        else if (std::filesystem::exists(incoming / name, error))
            must_list_ = true;
    }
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
    must_list_ = true;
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
