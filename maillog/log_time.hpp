// This parses the time stamps that begin log lines. A classic syslog stamp has no year and no zone, so LogCalendar
// works them out from the previous stamp and the file's modification time.
#pragma once

#include <optional>
#include <string_view>

#include "common/base/time.hpp"

namespace mailweir::maillog {

// A time as it is written.
struct Stamp {
    std::optional<std::chrono::year> year;
    std::chrono::month_day day{};
    Duration time_of_day{};
    std::optional<std::chrono::minutes> offset;  // from UTC
};

// "Dec 25 17:00:00", "2026-12-25T17:00:00.5+01:00", "Fri 2026-12-25 17:00:00 CET" or "1798218000.5".
std::optional<Stamp> take_stamp(std::string_view& text);

// Turns the stamps of one file, given in their order, into times. A stamp without a zone is in local time.
class LogCalendar {
public:
    // `written` is when the log was last written. Its first line is taken to be from the twelve months before that.
    explicit LogCalendar(TimePoint written) : written_(written) {}

    // Returns nothing if there is no such day.
    std::optional<TimePoint> time_of(const Stamp& stamp);
    // Says which time the log has reached. Years follow from that, so that a stray stamp does not move them.
    void settle(TimePoint time) { settled_ = last_ = time; }
    [[nodiscard]] std::chrono::year year_of(std::chrono::month_day day) const;

private:
    [[nodiscard]] std::chrono::seconds local_offset(std::chrono::sys_seconds on_the_wall) const;

    TimePoint written_;
    std::optional<TimePoint> settled_;
    std::optional<TimePoint> last_;
    std::optional<std::chrono::sys_seconds> minute_;  // the minute of local time for which offset_ holds
    std::chrono::seconds offset_{};
};

}  // namespace mailweir::maillog
