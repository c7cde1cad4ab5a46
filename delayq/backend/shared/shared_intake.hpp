// The SharedIntake moves mail from this node's spool into the shared queue. It stores the object, then removes the
// local file, and then enters the message in the schedule. If a crash comes between the last two, a sweep finds the
// message.
#pragma once

#include <deque>

#include "delayq/backend/local/decisions.hpp"
#include "delayq/backend/shared/shared_context.hpp"

namespace mailweir {

class SharedIntake {
public:
    // Mail that a local queue has held takes its decisions along. `waiting` is kept at the number yet to move.
    SharedIntake(const SharedContext& context, const StateDir& state, std::atomic<std::uint64_t>& waiting);

    enum class Result : std::uint8_t {
        moved_all,
        left_some,  // though the shared queue is up
        no_room,    // Redis is full
    };
    // Moves all that waits, oldest first.
    Result run();

private:
    struct Upload {
        Path file;
        Envelope envelope;
        Decision decision;
    };

    bool move(const std::vector<std::string>& names);
    void enter_stored();

    SharedContext context_;
    SharedTable table_{context_.script};
    std::optional<Decisions> local_decisions_;
    std::deque<Upload> stored_;  // and not yet entered
    std::atomic<std::uint64_t>& waiting_;
};

}  // namespace mailweir
