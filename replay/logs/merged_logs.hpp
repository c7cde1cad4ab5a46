// The MTAs' lines from all the files, in the order of time, whether the files follow one another or overlap.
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
        std::string first;  // its place

        void note(const LogFile& file);
    };
    std::uint64_t all = 0;        // but blank ones
    std::uint64_t unrelated = 0;  // of other programs
    std::uint64_t repeated = 0;   // in another of the files
    Oddity not_understood;
    Oddity out_of_order;
};

class MergedLogs {
public:
    explicit MergedLogs(const std::vector<std::string>& paths);

    // Null at the end, and valid until the next call. Time never runs backwards.
    const LogLine* next();
    // Of the line that next() gave.
    void note_not_understood() { counts_.not_understood.note(current_->file); }

    [[nodiscard]] const LineCounts& counts() const { return counts_; }
    // From 0 to 1; nothing if one of the files is a pipe.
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
