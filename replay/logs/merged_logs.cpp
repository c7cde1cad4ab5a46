#include "replay/logs/merged_logs.hpp"

#include <utility>

#include <fmt/format.h>

#include "common/base/failure.hpp"

namespace mailweir::replay {

void LineCounts::Oddity::note(const LogFile& file) {
    if (count++ == 0) first = file.place();
}

MergedLogs::MergedLogs(const std::vector<std::string>& paths) {
    if (std::ranges::count(paths, "-") > 1) throw Failure(EX_USAGE, "\"-\" is given twice");
    for (const std::string& path : paths) {
        const LineCounts before = counts_;
        advance(sources_.emplace_back(path));
        const std::uint64_t lines = counts_.all - before.all;
        if (lines > 0 && !sources_.back().began && counts_.unrelated == before.unrelated)
            throw Failure(EX_DATAERR,
                          fmt::format("no line of {} begins with a time, a host and a program, as in a mail log; "
                                      "it must be UTF-8 text, plain or gzipped",
                                      path == "-" ? "standard input" : path));
    }
}

// A log may be rotated within a second, so at equal times the older file goes first.
bool MergedLogs::is_later(const Source* a, const Source* b) {
    return std::tuple(a->line.time, a->began, a->file.modified(), a) >
           std::tuple(b->line.time, b->began, b->file.modified(), b);
}

const LogLine* MergedLogs::next() {
    while (true) {
        if (current_ != nullptr) advance(*std::exchange(current_, nullptr));
        if (waiting_.empty()) return nullptr;
        std::ranges::pop_heap(waiting_, is_later);
        current_ = waiting_.back();
        waiting_.pop_back();
        if (!is_repeat(*current_)) return &current_->line;
        ++counts_.repeated;
    }
}

void MergedLogs::advance(Source& source) {
    while (const auto text = source.file.next_line()) {
        auto line = read_line(source, content_of(*text));
        if (!line) continue;
        keep_in_order(source, *line);
        source.line = *line;
        if (!source.began) source.began = line->time;
        waiting_.push_back(&source);
        std::ranges::push_heap(waiting_, is_later);
        return;
    }
}

std::optional<LogLine> MergedLogs::read_line(Source& source, std::string_view text) {
    if (text.empty()) return std::nullopt;
    ++counts_.all;
    if (text.starts_with('{')) text = source.from_json = line_from_json(text);
    auto line = parse_log_line(text);
    if (line && !line->is_of_postfix() && !line->is_of_sendmail()) {
        ++counts_.unrelated;
        return std::nullopt;
    }
    const auto time = line ? source.calendar.time_of(line->stamp) : std::nullopt;
    if (!time) {
        counts_.not_understood.note(source.file);
        return std::nullopt;
    }
    line->time = *time;
    return line;
}

void MergedLogs::keep_in_order(const Source& source, LogLine& line) {
    const TimePoint last = source.line.time;
    if (!source.began || line.time >= last) return;
    // No change of clock or zone explains so much, and all that follows would seem to come in one instant.
    if (last - line.time > std::chrono::hours(15))
        throw Failure(EX_DATAERR, fmt::format("{}: the time goes back from {} to {}; a log must run oldest first, so "
                                              "name rotated files one by one instead of joining them",
                                              source.file.place(), rfc3339(last), rfc3339(line.time)));
    if (last - line.time > std::chrono::minutes(1)) counts_.out_of_order.note(source.file);
    line.time = last;
}

// Syslog may write each line to several files, such as mail.log and mail.info.
bool MergedLogs::is_repeat(const Source& source) {
    const LogLine& line = source.line;
    if (std::exchange(instant_, line.time) != line.time && !lines_of_instant_.empty()) lines_of_instant_ = {};
    const bool instant_is_shared = !waiting_.empty() && waiting_.front()->line.time == line.time;
    if (!instant_is_shared && lines_of_instant_.empty()) return false;
    const std::string whole = fmt::format("{} {}{} {}", line.host, line.program, line.pid, line.text);
    return lines_of_instant_.try_emplace(whole, &source).first->second != &source;
}

std::optional<double> MergedLogs::share_read() const {
    Bytes read = 0;
    Bytes all = 0;
    for (const Source& source : sources_) {
        const auto size = source.file.size();
        if (!size) return std::nullopt;
        read += std::min(source.file.position(), *size);
        all += *size;
    }
    return static_cast<double>(read) / static_cast<double>(std::max<Bytes>(all, 1));
}

}  // namespace mailweir::replay
