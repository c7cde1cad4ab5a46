// A TimedLog gives the MTAs' lines of one file, with times that never run backwards. A line whose stamp disagrees with
// its neighbours' gets their time, and is counted as out of order. It throws as LogFile does, and throws Failure if the
// file is not a log, if it ends before it began, or if a large part of it is far older than what came before.
#pragma once

#include <deque>
#include <functional>
#include <memory>

#include "common/base/failure.hpp"
#include "maillog/line_counts.hpp"
#include "maillog/log_file.hpp"
#include "maillog/log_line.hpp"

namespace mailweir::maillog {

// Returns the time at which a file's log was last written. As a rule it is &LogFile::modified.
using Dating = std::function<TimePoint(const LogFile&)>;

// A log without years has a 29 February that its year lacks, so it is older than its file.
class MisdatedLog : public Failure {
public:
    MisdatedLog(const LogFile& file, std::uint64_t line, std::chrono::year assumed);

    // Moves this file back to the last leap year, along with those that were copied on the same day. To tell a copy
    // from a log that was written on that day, it reads the file.
    [[nodiscard]] Dating correction() const;

private:
    std::shared_ptr<const std::string> name_;  // An exception must be copied without throwing.
    std::chrono::year assumed_;
    TimePoint modified_;
};

class TimedLog {
public:
    TimedLog(const std::string& path, const Dating& dating, LineCounts& counts);

    // Moves to the first line, or the next. Returns false at the end.
    bool advance();
    [[nodiscard]] const LogLine& line() const { return ahead_.front().line; }
    [[nodiscard]] std::uint64_t line_number() const { return ahead_.front().number; }
    [[nodiscard]] TimePoint began() const { return began_; }
    [[nodiscard]] const LogFile& file() const { return file_; }

private:
    struct Entry {
        std::string text;  // what the line points into
        std::uint64_t number = 0;
        LogLine line;
    };

    bool has_ahead(std::size_t count);
    void check_leap_day();
    TimePoint in_order(TimePoint time);
    std::optional<TimePoint> time_of_followers_before(TimePoint time);
    void note_stamp(TimePoint time, TimePoint placed);
    [[nodiscard]] bool is_joined_wrongly() const;
    [[noreturn]] void refuse_order();

    LogFile file_;
    LogCalendar calendar_;
    LineCounts* counts_;
    std::deque<Entry> ahead_;  // the present line, and those that have been read after it
    std::uint64_t given_ = 0;
    TimePoint began_;
    std::optional<TimePoint> last_;
    // These go by the stamps. Each end of the file is judged by two lines, since one may be a stray.
    TimePoint previous_;
    TimePoint opening_ = TimePoint::max();
    TimePoint closing_;
    std::uint64_t moved_ = 0;
    std::uint64_t all_far_behind_ = 0;
    std::uint64_t far_behind_ = 0;  // how many lines in a row
    Duration longest_step_back_{};
    std::string went_back_;  // where that step is
};

}  // namespace mailweir::maillog
