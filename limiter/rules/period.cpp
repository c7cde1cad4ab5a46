#include "limiter/rules/period.hpp"

#include <array>

#include "common/base/units.hpp"

namespace mailweir {

Period Period::of_calendar(CalendarUnit unit) {
    constexpr std::array<int, 3> days{1, 7, 31};
    constexpr Duration for_clock_changes = std::chrono::hours(2);
    return {std::chrono::days(days.at(static_cast<std::size_t>(unit))) + for_clock_changes, std::chrono::seconds(1),
            unit};
}

std::string Period::text() const {
    constexpr std::array names{"calendar day", "calendar week", "calendar month"};
    if (unit) return names.at(static_cast<std::size_t>(*unit));
    return is_message() ? "message" : format_duration(length);
}

}  // namespace mailweir
