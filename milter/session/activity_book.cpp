#include "milter/session/activity_book.hpp"

#include "common/base/log.hpp"
#include "common/storage/record.hpp"

namespace mailweir {
namespace {

constexpr std::string_view activity_heading = "mailweir activity 1\n";

}  // namespace

ActivityBook::ActivityBook(Path file, std::function<VerdictCounts()> verdicts_so_far)
    : file_(std::move(file)), verdicts_so_far_(std::move(verdicts_so_far)) {
    try {
        if (std::filesystem::exists(file_)) {
            const std::string text = read_file(file_);
            if (!text.starts_with(activity_heading)) throw BadValue("it is of another format");
            minutes_ = unpack<decltype(minutes_)>(std::string_view(text).substr(activity_heading.size()));
        }
    } catch (const std::runtime_error& error) {
        Log("milter").warning("activity_lost", {{"file", file_.native()}, {"reason", error.what()}});
    }
    follow_time(system_now());
}

// NOLINTNEXTLINE(bugprone-exception-escape): only for want of memory
ActivityBook::~ActivityBook() {
    take_verdicts();
    save();
}

void ActivityBook::take_verdicts() {
    if (!this_minute_) return;
    for (const auto& [verdict, count] : verdicts_so_far_()) {
        const std::uint64_t more = count - std::exchange(taken_[verdict], count);
        minutes_[*this_minute_][verdict] += more;
        has_changed_ = has_changed_ || more > 0;
    }
}

void ActivityBook::follow_time(TimePoint now) {
    take_verdicts();
    const TimePoint minute = std::chrono::floor<std::chrono::minutes>(now);
    if (std::exchange(this_minute_, minute) == minute) return;
    minutes_.erase(minutes_.upper_bound(minute), minutes_.end());  // the clock has been set back
    minutes_.erase(minutes_.begin(), minutes_.upper_bound(minute - std::chrono::days(1)));
    save();
}

std::vector<MinuteOfMail> ActivityBook::minutes(TimePoint now) {
    follow_time(now);
    take_verdicts();
    std::vector<MinuteOfMail> all;
    all.reserve(minutes_.size());
    for (const auto& [start, verdicts] : minutes_) all.push_back({start, verdicts});
    return all;
}

void ActivityBook::save() noexcept {
    try {
        if (std::exchange(has_changed_, false)) replace_file(file_, std::string(activity_heading) + pack(minutes_));
    } catch (const std::exception& error) {
        Log("milter").warning("activity_lost", {{"file", file_.native()}, {"reason", error.what()}});
    }
}

}  // namespace mailweir
