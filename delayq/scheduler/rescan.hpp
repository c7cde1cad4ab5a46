// A Rescan goes through all held mail after a start or a change of rules or freezes. It brings each entry up to date,
// and finds mail that can no longer move by itself, which would otherwise be noticed only when its turn came, or never.
#pragma once

#include "delayq/scheduler/limiter_client.hpp"
#include "delayq/scheduler/queue.hpp"

namespace mailweir {

class Rescan {
public:
    Rescan(Queue& queue, LimiterClient& limiter) : queue_(queue), limiter_(limiter) {}

    void restart() { after_ = ""; }
    [[nodiscard]] bool is_running() const { return after_.has_value(); }
    // Does one batch, and returns whether there is more to do.
    bool step();

private:
    void strand_unpaceable(std::vector<Entry>& entries);

    Queue& queue_;
    LimiterClient& limiter_;
    std::optional<std::string> after_ = "";
};

}  // namespace mailweir
