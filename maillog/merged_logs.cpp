#include "maillog/merged_logs.hpp"

#include <utility>

#include <fmt/format.h>

#include "common/base/failure.hpp"

namespace mailweir::maillog {
namespace {

// Two loggers stamp one line at slightly different times, and one may drop the fraction.
constexpr Duration max_stamp_gap = std::chrono::seconds(2);

// Without the host's domain and the daemon's name, which some loggers drop.
std::string in_any_form(const LogLine& line) {
    return fmt::format("{} {} {} {}", line.host.substr(0, line.host.find('.')),
                       line.program.substr(0, line.program.find('/')), line.pid, line.text);
}

// A log may be rotated within a second, so at equal times the older file goes first.
bool is_later(const TimedLog* a, const TimedLog* b) {
    return std::tuple(a->line().time, a->began(), a->file().modified(), a) >
           std::tuple(b->line().time, b->began(), b->file().modified(), b);
}

}  // namespace

MergedLogs::MergedLogs(const std::vector<std::string>& paths, const Dating& dating) {
    if (std::ranges::count(paths, "-") > 1) throw Failure(EX_USAGE, "\"-\" is given twice");
    for (const std::string& path : paths) advance(logs_.emplace_back(path, dating, counts_));
}

const LogLine* MergedLogs::next() {
    while (true) {
        if (current_ != nullptr) advance(*std::exchange(current_, nullptr));
        if (waiting_.empty()) return nullptr;
        std::ranges::pop_heap(waiting_, is_later);
        current_ = waiting_.back();
        waiting_.pop_back();
        if (!is_repeat(*current_)) return &current_->line();
        ++counts_.repeated;
    }
}

void MergedLogs::advance(TimedLog& log) {
    if (!log.advance()) return;
    waiting_.push_back(&log);
    std::ranges::push_heap(waiting_, is_later);
}

// Syslog may write each line to several files, such as mail.log and mail.info.
bool MergedLogs::is_repeat(const TimedLog& log) {
    const LogLine& line = log.line();
    if (line.time > swept_ + max_stamp_gap) {
        std::erase_if(recent_lines_, [&](const auto& seen) { return seen.second.time + max_stamp_gap < line.time; });
        swept_ = line.time;
    }
    const bool may_come_again = !waiting_.empty() && waiting_.front()->line().time <= line.time + max_stamp_gap;
    if (!may_come_again && recent_lines_.empty()) return false;
    std::string form = in_any_form(line);
    if (const auto seen = recent_lines_.find(form); seen != recent_lines_.end() && seen->second.log != &log)
        return true;
    if (may_come_again) recent_lines_[std::move(form)] = {&log, line.time};
    return false;
}

std::optional<double> MergedLogs::share_read() const {
    Bytes read = 0;
    Bytes all = 0;
    for (const TimedLog& log : logs_) {
        const auto size = log.file().size();
        if (!size) return std::nullopt;
        read += std::min(log.file().position(), *size);
        all += *size;
    }
    return static_cast<double>(read) / static_cast<double>(std::max<Bytes>(all, 1));
}

}  // namespace mailweir::maillog
