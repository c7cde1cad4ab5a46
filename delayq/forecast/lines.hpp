// Lines keeps count, during a run ahead, of how long each rule and key has kept mail waiting and of the mail that has
// left it. From that it tells which line a message was really in, and its place there.
#pragma once

#include "delayq/forecast/run_ahead.hpp"

namespace mailweir {

class Lines {
public:
    void note_wait(const CounterId& name, TimePoint now, TimePoint until);
    // Fills in the departure's line, place and need. A single message that leaves in parts has one place, so it comes
    // with its sample's number.
    void note_departure(Departure& departure, const std::vector<Hold>& holds, Bytes size,
                        std::optional<std::uint32_t> single);

private:
    struct Line {
        Duration waited{};
        TimePoint waited_until;
        std::uint64_t messages = 0;
        Amounts amounts;
        std::map<std::uint32_t, std::uint64_t> places;  // of single messages
    };

    std::map<CounterId, Line> lines_;
};

}  // namespace mailweir
