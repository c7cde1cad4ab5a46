// SteadyTime starts at the system's time, but does not jump when somebody sets the clock. Its owner polls step(), moves
// the times that it has stored by that much, and calls follow().
#pragma once

#include <atomic>

#include "common/base/time.hpp"

namespace mailweir {

// now() may be called from any thread.
class SteadyTime {
public:
    SteadyTime();

    [[nodiscard]] TimePoint now() const;
    // Returns how far the system's clock has been set forward (or, if negative, back) since it was last followed. Less
    // than 0.1 s either way counts as zero.
    [[nodiscard]] Duration step() const;
    void follow(Duration step) { offset_ = offset_.load() + step; }

private:
    std::atomic<Duration> offset_;
};

}  // namespace mailweir
