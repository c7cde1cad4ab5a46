// The ActivityBook keeps the verdicts of each minute of the last day, for the console's chart. Its file is the line
// "mailweir activity 1" and the minutes in MessagePack. It is saved each minute that has had mail, and at a stop. It is
// for one thread.
#pragma once

#include <functional>

#include "common/base/file.hpp"
#include "milter/session/status.hpp"

namespace mailweir {

class ActivityBook {
public:
    // `verdicts_so_far` gives the counts since the start of this process.
    ActivityBook(Path file, std::function<VerdictCounts()> verdicts_so_far);
    ActivityBook(const ActivityBook&) = delete;
    ActivityBook& operator=(const ActivityBook&) = delete;
    ~ActivityBook();

    // Call it often. It gives the new verdicts to the minute of the last call.
    void follow_time(TimePoint now);
    // The minutes in which the milter has run, oldest first.
    [[nodiscard]] std::vector<MinuteOfMail> minutes(TimePoint now);

private:
    void take_verdicts();
    void save() noexcept;

    Path file_;
    std::function<VerdictCounts()> verdicts_so_far_;
    std::map<TimePoint, VerdictCounts> minutes_;
    std::optional<TimePoint> this_minute_;
    VerdictCounts taken_;
    bool has_changed_ = false;
};

}  // namespace mailweir
