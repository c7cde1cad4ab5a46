// MergedLogs gives the MTAs' lines from several log files in the order of time, whether the files follow one another or
// overlap. A line that is in several files is given once. It throws as TimedLog does.
#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "maillog/timed_log.hpp"

namespace mailweir::maillog {

class MergedLogs {
public:
    MergedLogs(const std::vector<std::string>& paths, const Dating& dating);

    // Returns null at the end. The line is valid until the next call, and its time is never before the previous line's.
    const LogLine* next();
    // Counts the line that next() last returned as not understood.
    void note_not_understood() { counts_.not_understood.note(current_->file().name(), current_->line_number()); }

    [[nodiscard]] const LineCounts& counts() const { return counts_; }
    // Returns how much has been read, from 0 to 1, or nothing if one of the files is a pipe.
    [[nodiscard]] std::optional<double> share_read() const;

private:
    struct Sighting {
        const TimedLog* log = nullptr;
        TimePoint time;
    };

    void advance(TimedLog& log);
    bool is_repeat(const TimedLog& log);

    LineCounts counts_;
    std::deque<TimedLog> logs_;
    std::vector<TimedLog*> waiting_;  // a heap
    TimedLog* current_ = nullptr;
    std::unordered_map<std::string, Sighting> recent_lines_;
    TimePoint swept_;
};

}  // namespace mailweir::maillog
