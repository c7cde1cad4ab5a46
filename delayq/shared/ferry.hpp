// Moves this node's mail into the shared queue: the object first, then away with the local file, then the entry. What a
// crash leaves between the last two is found by a sweep.
#pragma once

#include <deque>
#include <span>

#include "delayq/schedule/decisions.hpp"
#include "delayq/shared/errand.hpp"

namespace mailweir {

class Ferry {
public:
    // Mail that a local queue has held takes its decisions along.
    Ferry(const Errand& errand, const StateDir& state);

    // Moves all that waits, oldest first. Returns whether some could not be, though the shared queue is up.
    bool run();

    // From any thread: how many were left when it last looked.
    [[nodiscard]] std::uint64_t waiting() const { return waiting_; }

private:
    struct Cargo {
        Path file;
        Envelope envelope;
        Decision decision;
    };

    bool move(std::span<const Path> files);
    void enter_stored();

    Errand errand_;
    SharedSchedule schedule_{errand_.script};
    std::optional<Decisions> local_decisions_;
    std::deque<Cargo> stored_;  // and not yet entered
    std::atomic<std::uint64_t> waiting_ = 0;
};

}  // namespace mailweir
