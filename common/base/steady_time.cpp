#include "common/base/steady_time.hpp"

namespace mailweir {
namespace {

Duration steady_reading() {
    return std::chrono::floor<Duration>(std::chrono::steady_clock::now().time_since_epoch());
}

Duration lead_of_system_clock() {
    for (;;) {
        const Duration before = steady_reading();
        const Duration lead = system_now().time_since_epoch() - before;
        // A wait for the CPU between the two readings would look like a step.
        if (steady_reading() - before < std::chrono::milliseconds(5)) return lead;
    }
}

}  // namespace

SteadyTime::SteadyTime() : offset_(lead_of_system_clock()) {}

TimePoint SteadyTime::now() const {
    return TimePoint(steady_reading() + offset_.load());
}

Duration SteadyTime::step() const {
    const Duration step = lead_of_system_clock() - offset_.load();
    return std::chrono::abs(step) < std::chrono::milliseconds(100) ? Duration() : step;
}

}  // namespace mailweir
