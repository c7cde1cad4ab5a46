#include "delayq/backend/local/local_intake.hpp"

#include <sys/inotify.h>

#include <algorithm>

#include "delayq/spool/spool_name.hpp"

namespace mailweir {
namespace {

constexpr std::size_t intake_batch = 200;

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

bool LocalIntake::take_new() {
    const Path incoming = queue_.spool().incoming();
    const auto names = arrivals_.take();
    if (names)
        for (const std::string& name : *names) waiting_.add(name);
    must_list_ = must_list_ || !names;
    if (must_list_) waiting_.list();
    must_list_ = false;
    if (waiting_.empty()) return false;

    const std::vector<std::string> batch = waiting_.oldest(intake_batch);
    std::vector<std::string> entered;
    queue_.transact([&] {
        std::ranges::copy_if(batch, std::back_inserter(entered),
                             [&](const std::string& name) { return enter(incoming / name); });
    });
    waiting_.drop(batch);
    for (const std::string& name : entered) {
        std::error_code error;  // it can be delivered from where it is, and look_again() comes back to it
        std::filesystem::rename(incoming / name, queue_.spool().queue() / name, error);
    }
    return !waiting_.empty();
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
