// A LoopBudget keeps work that comes in batches, such as a rescan, to a fraction of the loop's time while releases need
// the rest.
#pragma once

#include <functional>
#include <optional>

#include "common/base/time.hpp"

namespace mailweir {

class LoopBudget {
public:
    // The work gets one part in this many.
    explicit LoopBudget(int one_in) : one_in_(one_in) {}

    // Does a batch, unless it has to give way. Returns whether another should follow at once.
    bool run(const std::function<bool()>& batch, bool gives_way) {
        const auto start = std::chrono::steady_clock::now();
        is_put_off_ = gives_way && start < next_turn_;
        if (is_put_off_) return false;
        const bool has_more = batch();
        next_turn_ = has_more ? start + (std::chrono::steady_clock::now() - start) * one_in_ : start;
        return has_more;
    }

    // How long until the next batch may run, if the last was put off.
    [[nodiscard]] std::optional<Duration> wait() const {
        if (!is_put_off_) return std::nullopt;
        return std::chrono::ceil<Duration>(next_turn_ - std::chrono::steady_clock::now());
    }

private:
    int one_in_;
    bool is_put_off_ = false;
    std::chrono::steady_clock::time_point next_turn_;
};

}  // namespace mailweir
