// Time is kept in microseconds since the Unix epoch. Logic is handed a Clock or a TimePoint and does not read the real
// clock, so that tests and `replay` can drive it.
#pragma once

#include <algorithm>
#include <chrono>
#include <functional>
#include <optional>
#include <string>

namespace mailweir {

using Duration = std::chrono::microseconds;
using TimePoint = std::chrono::sys_time<Duration>;
using Clock = std::function<TimePoint()>;

TimePoint system_now();

template <class Time>
void keep_earliest(std::optional<Time>& earliest, Time time) {
    earliest = std::min(earliest.value_or(time), time);
}

std::string rfc3339(TimePoint time);  // 2026-12-25T17:00:00Z
std::string rfc5322(TimePoint time);  // Fri, 25 Dec 2026 17:00:00 +0000

}  // namespace mailweir
