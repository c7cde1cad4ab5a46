// A WindowShape says how long a counter's charges count. In a sliding window each lapses one `length` after it was
// made. In a window until a boundary, such as the end of a calendar day, all lapse together at that moment.
//
// Both stores keep only a period for each counter and a date for each slot, and let a slot lapse one period after its
// date. This file is the one place in C++ that knows how a boundary is written in that format.
#pragma once

#include <optional>

#include "common/base/time.hpp"

namespace mailweir {

struct WindowShape {
    Duration length{};                  // until a boundary: more than the time between any two boundaries
    Duration precision{};               // the width of a slot
    std::optional<TimePoint> boundary;  // none in a sliding window

    // A window until a boundary is stored with one more microsecond, whereas a length is in whole milliseconds.
    [[nodiscard]] Duration stored_period() const { return length + Duration(boundary ? 1 : 0); }
    static constexpr bool has_boundary(Duration stored_period) { return stored_period.count() % 1000 == 1; }
    // Returns the date under which a charge that is made at this time is stored.
    [[nodiscard]] TimePoint date_of_charge(TimePoint at) const { return boundary ? *boundary - stored_period() : at; }
    [[nodiscard]] TimePoint lapse_of(TimePoint date) const { return date + stored_period(); }
    // Whether charges that were stored under that period still mean something in this window.
    [[nodiscard]] bool continues(Duration period) const {
        return period == stored_period() || (!boundary && !has_boundary(period));
    }
};

}  // namespace mailweir
