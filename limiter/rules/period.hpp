// A Period is what a rule's limits are for: a sliding window, a unit of the calendar, or one message.
#pragma once

#include <optional>
#include <string>

#include "common/base/calendar.hpp"

namespace mailweir {

struct Period {
    static Period of_calendar(CalendarUnit unit);

    [[nodiscard]] bool is_message() const { return length == Duration(); }
    // "1h", "calendar day" or "message"
    [[nodiscard]] std::string text() const;

    bool operator==(const Period&) const = default;

    Duration length{};  // under a calendar, longer than any such unit
    Duration precision{};
    std::optional<CalendarUnit> unit;
};

}  // namespace mailweir
