// The LocalIntake enters spool files in the schedule: new ones as the milter writes them, oldest first, and after a
// start any that the schedule has lost. A file that cannot be read is left for a later try, or set aside if it is
// damaged.
#pragma once

#include <deque>
#include <future>

#include "common/storage/directory_watch.hpp"
#include "delayq/scheduler/queue.hpp"
#include "delayq/spool/oldest_files.hpp"

namespace mailweir {

class LocalIntake {
public:
    explicit LocalIntake(Queue& queue);

    // If the schedule is new, enters the whole spool before it returns, since nothing may leave ahead of older mail.
    // The constructor does this too.
    void make_whole();

    // Each does one batch, of new files or of those that were there at the start, and returns whether there is more.
    bool take_new();
    bool sweep();

    // Files that could not be read are tried again.
    void look_again();
    void note_arrivals();
    // Readable from when there is a new file until note_arrivals() or take_new() is called.
    [[nodiscard]] int descriptor() const { return arrivals_.descriptor(); }

private:
    void enter_batch();
    void move_batch();
    bool enter(const Path& file);

    Queue& queue_;
    DirectoryWatch arrivals_;
    bool must_list_ = true;
    bool has_skipped_ = false;  // a file in the sweep
    OldestFiles waiting_{{queue_.spool().incoming()}};
    // The names of files that have been entered, and are still in `incoming`.
    std::vector<std::string> uncommitted_;
    std::deque<std::string> to_move_;
    std::future<void> read_ahead_;
    std::filesystem::directory_iterator unswept_;
};

}  // namespace mailweir
