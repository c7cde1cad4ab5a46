// The BacklogWatch applies `freeze_backlog`. Only the sidecar knows what is waiting, so when a key's backlog under such
// a rule has grown, it counts the mail and tells the milter, which knows the key's limits. Mail from before the key's
// last thaw does not count, or a thaw would not last.
#pragma once

#include <optional>

#include "delayq/scheduler/limiter_client.hpp"
#include "delayq/scheduler/queue.hpp"

namespace mailweir {

class BacklogWatch {
public:
    BacklogWatch(Queue& queue, LimiterClient& limiter) : queue_(queue), limiter_(limiter) {}

    // Reads one batch of entries at most, and returns whether another step can follow at once.
    bool step();
    // Counts again the backlogs on which the milter could not decide.
    void ask_again();

private:
    struct Count {
        ReportBacklog report;
        std::string after;
    };

    // A backlog as it was last counted.
    struct Counted {
        WaitingMail waiting;
        std::uint64_t held = 0;  // all messages of the key
        Amounts growth;          // since then, at most
    };

    [[nodiscard]] Amounts threshold_of(const CounterId& counter) const;
    void begin_count();
    [[nodiscard]] bool is_worth_counting(const CounterId& counter);
    void go_on_counting(Count& count);
    void end_count(const ReportBacklog& report);

    Queue& queue_;
    LimiterClient& limiter_;
    std::optional<Count> count_;
    std::set<CounterId> undecided_;
    std::map<CounterId, Counted> counted_;
};

}  // namespace mailweir
