// Enters spool files into the schedule: new ones as the milter writes them, and at the start any that it has lost.
#pragma once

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

    // Each does one batch, and returns whether there is more to do.
    bool take_new();
    bool sweep();

    // Files that could not be read are tried again.
    void look_again();
    // Readable when there is a new file.
    [[nodiscard]] int descriptor() const { return arrivals_.descriptor(); }

private:
    bool enter(const Path& file);

    Queue& queue_;
    DirectoryWatch arrivals_;
    bool must_list_ = true;
    bool has_skipped_ = false;  // a file in the sweep
    OldestFiles waiting_{{queue_.spool().incoming()}};
    std::filesystem::directory_iterator unswept_;
};

}  // namespace mailweir
