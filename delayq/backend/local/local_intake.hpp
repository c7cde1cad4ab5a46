// The LocalIntake enters spool files in the schedule: new ones as the milter writes them, oldest first, and after a
// start any that the schedule has lost. A file that cannot be read is left for a later try, or set aside if it is
// damaged.
//
// In a flood, files stay in `incoming` until all are entered, and are then moved in the directory's own order. In the
// order of their age, nearly every move would change another block of both directories.
#pragma once

#include <deque>
#include <future>

#include "common/storage/directory_watch.hpp"
#include "delayq/scheduler/queue.hpp"
#include "spool/oldest_files.hpp"

namespace mailweir {

class LocalIntake {
public:
    // More new files than `flood` are a flood. That many share a commit, as each batch touches a page for each sender.
    explicit LocalIntake(Queue& queue, std::size_t flood = 8000);

    // If the schedule is new, enters the whole spool before it returns, since nothing may leave ahead of older mail.
    // The constructor does this too.
    void make_whole();

    // Call it after a crash. A message's file goes before its entry, and those removals are committed in batches, so
    // the schedule may still have mail that has left. It would be reported as lost.
    void drop_entries_without_files();

    // Each does one batch, of new files or of those that were there at the start, and returns whether there is more.
    bool take_new();
    bool sweep();

    // Files that could not be read are tried again.
    void look_again();
    void note_arrivals();
    // Readable from when there is a new file until note_arrivals() or take_new() is called.
    [[nodiscard]] int descriptor() const { return arrivals_.descriptor(); }

private:
    bool enter_new();
    void enter_batch();
    void commit();
    void move_batch();
    bool move_batch_of_flood();
    void move(const std::string& name);
    bool enter(const Path& file);

    Queue& queue_;
    std::size_t flood_;
    DirectoryWatch arrivals_;
    bool must_list_ = true;
    bool has_skipped_ = false;  // a file in the sweep
    OldestFiles waiting_{{queue_.spool().incoming()}};
    // The names of files that have been entered, and are still in `incoming`.
    std::vector<std::string> uncommitted_;
    std::deque<std::string> to_move_;
    bool has_unmoved_ = false;  // files of a flood, whose names are not kept
    std::filesystem::directory_iterator unmoved_;
    std::future<void> read_ahead_;
    std::filesystem::directory_iterator unswept_;
};

}  // namespace mailweir
