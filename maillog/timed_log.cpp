#include "maillog/timed_log.hpp"

#include <utility>

#include <fmt/format.h>

namespace mailweir::maillog {
namespace {

// Processes that log at once are this far out of order at most.
constexpr Duration usual_disorder = std::chrono::minutes(1);
// No change of clock or zone explains more.
constexpr Duration widest_zone = std::chrono::hours(15);
constexpr int followers_asked = 100;
constexpr std::uint64_t max_lines_far_behind = 100;

std::chrono::year last_leap_year(std::chrono::year year) {
    while (!year.is_leap()) --year;
    return year;
}

bool ends_when_modified(const std::string& path) {
    LogFile file(path);
    std::optional<Stamp> last;
    while (auto text = file.next_line())
        if (const auto line = parse_log_line(*text)) last = line->stamp;
    const auto time = last ? LogCalendar(file.modified()).time_of(*last) : std::nullopt;
    return time && std::chrono::abs(*time - file.modified()) < std::chrono::days(1);
}

}  // namespace

MisdatedLog::MisdatedLog(const LogFile& file, std::uint64_t line, std::chrono::year assumed)
    : Failure(EX_DATAERR,
              fmt::format("{}:{}: the times have no year, and {} has no 29 February; say when the logs were "
                          "last written, as in --written {}-12-31",
                          file.name(), line, static_cast<int>(assumed), static_cast<int>(last_leap_year(assumed)))),
      name_(std::make_shared<std::string>(file.name())),
      assumed_(assumed),
      modified_(file.modified()) {}

Dating MisdatedLog::correction() const {
    return [name = *name_, copied = modified_, error = assumed_ - last_leap_year(assumed_)](const LogFile& file) {
        const bool is_of_that_day = std::chrono::abs(file.modified() - copied) < std::chrono::days(1);
        const bool is_copy = file.name() == name || (is_of_that_day && !ends_when_modified(file.name()));
        return is_copy ? file.modified() - error : file.modified();
    };
}

TimedLog::TimedLog(const std::string& path, const Dating& dating, LineCounts& counts)
    : file_(path), calendar_(dating(file_)), counts_(&counts) {
    const std::uint64_t all_before = counts.all;
    const std::uint64_t unrelated_before = counts.unrelated;
    if (!has_ahead(1) && counts.all > all_before + 1 && counts.unrelated == unrelated_before)
        throw Failure(EX_DATAERR, fmt::format("no line of {} has a time, a host and a program, as in a mail log; it "
                                              "must be UTF-8 text, plain or compressed with {}",
                                              file_.name(), known_compressions));
}

bool TimedLog::advance() {
    if (given_ > 0) ahead_.pop_front();
    for (; has_ahead(1); ahead_.pop_front()) {
        if (const auto time = calendar_.time_of(line().stamp)) {
            const TimePoint placed = in_order(*time);
            last_ = ahead_.front().line.time = placed;
            calendar_.settle(placed);
            if (given_++ == 0) began_ = placed;
            return true;
        }
        check_leap_day();
        counts_->not_understood.note(file_.name(), line_number());
    }
    if (is_joined_wrongly()) refuse_order();
    return false;
}

bool TimedLog::has_ahead(std::size_t count) {
    while (ahead_.size() < count) {
        auto text = file_.next_line();
        if (!text) return false;
        if (says_nothing(*text)) continue;
        ++counts_->all;
        Entry& entry = ahead_.emplace_back(Entry{std::move(*text), file_.line_number()});
        const auto parsed = parse_log_line(entry.text);
        if (parsed && parsed->is_of_mail()) {
            entry.line = *parsed;
            continue;
        }
        if (parsed)
            ++counts_->unrelated;
        else
            counts_->not_understood.note(file_.name(), entry.number);
        ahead_.pop_back();
    }
    return true;
}

// A single line, or one in another season, is a stray and says nothing of the year.
void TimedLog::check_leap_day() {
    const Stamp& stamp = line().stamp;
    if (stamp.year || stamp.day != std::chrono::February / 29 || !has_ahead(2) || ahead_[1].line.stamp.day != stamp.day)
        return;
    const std::chrono::year assumed = calendar_.year_of(stamp.day);
    const std::chrono::sys_days march(assumed / std::chrono::March / 1);
    if (last_ && std::chrono::abs(march - *last_) >= std::chrono::days(31)) return;
    file_.check_rest();
    throw MisdatedLog(file_, line_number(), assumed);
}

TimePoint TimedLog::in_order(TimePoint time) {
    TimePoint placed = std::max(time, last_.value_or(time));
    if (!last_ || time > *last_ + usual_disorder)
        if (const auto earlier = time_of_followers_before(time)) placed = last_.value_or(*earlier);
    note_stamp(time, placed);
    return placed;
}

// A jump forward is a pause in the mail, unless the next lines that go on from before it outnumber those that have
// jumped. Then this returns the time of the first of those. A tie is a pause if the log goes on from where it jumped
// to.
std::optional<TimePoint> TimedLog::time_of_followers_before(TimePoint time) {
    LogCalendar calendar = calendar_;
    std::optional<TimePoint> first;
    int lead = 1;  // of those that have jumped
    for (std::size_t place = 1; std::cmp_less_equal(place, followers_asked - lead) && has_ahead(place + 1); ++place) {
        const auto next = calendar.time_of(ahead_[place].line.stamp);
        if (!next || (last_ && *next < *last_ - usual_disorder)) continue;
        const bool is_before = *next < time - usual_disorder;
        if (is_before && !first) first = next;
        if (lead == 0 && (is_before || *next > time + usual_disorder)) break;
        lead += is_before ? -1 : 1;
    }
    return lead == 0 ? first : std::nullopt;
}

void TimedLog::note_stamp(TimePoint time, TimePoint placed) {
    if (given_ > 0 && previous_ - time > longest_step_back_) {
        longest_step_back_ = previous_ - time;
        went_back_ = fmt::format("{}:{}: the time goes back from {} to {}", file_.name(), line_number(),
                                 rfc3339(previous_), rfc3339(time));
    }
    if (given_ < 2) opening_ = std::min(opening_, time);
    closing_ = std::max(std::exchange(previous_, time), time);

    if (std::chrono::abs(placed - time) > usual_disorder) {
        ++moved_;
        counts_->out_of_order.note(file_.name(), line_number());
    }
    far_behind_ = placed - time > widest_zone ? far_behind_ + 1 : 0;
    if (far_behind_ > 0) ++all_far_behind_;
    if (far_behind_ > max_lines_far_behind) refuse_order();
}

bool TimedLog::is_joined_wrongly() const {
    return (moved_ > 1 && closing_ < opening_) || (all_far_behind_ > 1 && all_far_behind_ * 2 >= given_);
}

// Lines that are far behind all seem to come in one instant, which is too wrong for more than a few.
void TimedLog::refuse_order() {
    file_.check_rest();
    throw Failure(
        EX_DATAERR,
        went_back_ + "; a log must run oldest first, so name rotated files one by one instead of joining them");
}

}  // namespace mailweir::maillog
