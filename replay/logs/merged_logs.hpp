// MergedLogs gives the lines of Postfix and Sendmail from several log files in the order of time, whether the files
// follow one another or overlap. A line that is in several files is given once. It throws as LogFile does, and throws
// Failure if a file is not a log or its time runs far backwards.
#pragma once

#include <deque>
#include <unordered_map>
#include <vector>

#include "replay/logs/log_file.hpp"
#include "replay/logs/log_line.hpp"

namespace mailweir::replay {

struct LineCounts {
    struct Oddity {
        std::uint64_t count = 0;
        std::string first;  // the file and line of the first one

        void note(const LogFile& file);
    };
    std::uint64_t all = 0;        // blank lines are not counted
    std::uint64_t unrelated = 0;  // of other programs
    std::uint64_t repeated = 0;   // lines that are also in another of the files
    Oddity not_understood;
    Oddity out_of_order;
};

class MergedLogs {
public:
    explicit MergedLogs(const std::vector<std::string>& paths);

    // Returns null at the end. The line is valid until the next call, and its time is never before the previous line's.
    const LogLine* next();
    // Counts the line that next() last returned as not understood.
    void note_not_understood() { counts_.not_understood.note(current_->file); }

    [[nodiscard]] const LineCounts& counts() const { return counts_; }
    // Returns how much has been read, from 0 to 1, or nothing if one of the files is a pipe.
    [[nodiscard]] std::optional<double> share_read() const;

private:
    struct Source {
        explicit Source(const std::string& path) : file(path), calendar(file.modified()) {}

        LogFile file;
        LogCalendar calendar;
        std::string from_json;  // what the line points into, if not the file's buffer
        LogLine line;
        std::optional<TimePoint> began;
    };

    static bool is_later(const Source* a, const Source* b);
    void advance(Source& source);
    std::optional<LogLine> read_line(Source& source, std::string_view text);
    void keep_in_order(const Source& source, LogLine& line);
    bool is_repeat(const Source& source);

    std::deque<Source> sources_;
    std::vector<Source*> waiting_;  // a heap
    Source* current_ = nullptr;
    TimePoint instant_;
    std::unordered_map<std::string, const Source*> lines_of_instant_;
    LineCounts counts_;
};

}  // namespace mailweir::replay
