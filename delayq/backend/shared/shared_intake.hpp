// Moves this node's mail into the shared queue: the object first, then away with the local file, then the entry. What a
// crash leaves between the last two is found by a sweep.
#pragma once

#include <deque>

#include "delayq/backend/local/decisions.hpp"
#include "delayq/backend/shared/shared_context.hpp"

namespace mailweir {

class SharedIntake {
public:
    // Mail that a local queue has held takes its decisions along. `waiting` is kept at the number yet to move.
    SharedIntake(const SharedContext& context, const StateDir& state, std::atomic<std::uint64_t>& waiting);

    // Moves all that waits, oldest first. Returns whether some could not be, though the shared queue is up.
    bool run();

private:
    struct Upload {
        Path file;
        Envelope envelope;
        Decision decision;
    };

    bool move(const std::vector<std::string>& names);
    void enter_stored();

    SharedContext context_;
    SharedSchedule schedule_{context_.script};
    std::optional<Decisions> local_decisions_;
    std::deque<Upload> stored_;  // and not yet entered
    std::atomic<std::uint64_t>& waiting_;
};

}  // namespace mailweir
