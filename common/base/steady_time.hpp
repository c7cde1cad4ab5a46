// The system's time as it would be had nobody set the clock. What is timed by it is moved when a step is followed.
#pragma once

#include <atomic>

#include "common/base/time.hpp"

namespace mailweir {

// now() may be called from any thread.
class SteadyTime {
public:
    SteadyTime();

    [[nodiscard]] TimePoint now() const;
    // How far the system's clock has been set forward since it was last followed. Zero for less than 0.1 s either way.
    [[nodiscard]] Duration step() const;
    void follow(Duration step) { offset_ = offset_.load() + step; }

private:
    std::atomic<Duration> offset_;
};

}  // namespace mailweir
