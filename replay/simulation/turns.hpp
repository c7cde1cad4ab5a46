// Whose turn it is: the lanes and gates of delayq/scheduler/wait_queue.hpp, in memory, since a replay takes millions of
// turns.
#pragma once

#include <map>
#include <set>
#include <utility>

#include "limiter/store/counter_store.hpp"

namespace mailweir::replay {

class Turns {
public:
    // The message's number, so that older mail comes first, and then its part's.
    using Ticket = std::pair<std::uint64_t, std::uint64_t>;
    // The counters that its mail waits for, sorted.
    using Lane = std::vector<CounterId>;

    void join(const Lane& lane, Ticket ticket, TimePoint now);
    // The counter has no room for the ticket until then.
    void wait(const Lane& lane, Ticket ticket, const CounterId& counter, TimePoint until, TimePoint now);

    [[nodiscard]] std::optional<TimePoint> next_opening() const;
    // Takes the oldest ticket at a gate that is open.
    std::optional<Ticket> take_turn(TimePoint now);
    void open(const CounterId& counter, TimePoint when);
    [[nodiscard]] bool has_mail_at(const CounterId& counter) const { return gates_.contains(counter); }
    // The counters that have lost their last mail since the last call. Some may have new mail.
    std::vector<CounterId> take_deserted() { return std::exchange(deserted_, {}); }

private:
    struct Line {
        std::set<Ticket> tickets;
        CounterId gate;
    };
    using NamedLine = std::pair<const Lane, Line>;
    struct Gate {
        std::map<Ticket, NamedLine*> lines;  // by their oldest
        TimePoint opening;

        [[nodiscard]] Ticket head() const { return lines.begin()->first; }
    };

    void step_up(NamedLine& line, const CounterId& counter, TimePoint now);
    void step_back(const NamedLine& line, TimePoint now);
    void schedule(Gate& gate, TimePoint opening);
    void unschedule(const Gate& gate);

    std::map<Lane, Line> lines_;
    std::map<CounterId, Gate> gates_;
    std::map<std::pair<TimePoint, Ticket>, NamedLine*> agenda_;  // each gate's opening and head
    std::vector<CounterId> deserted_;
};

}  // namespace mailweir::replay
