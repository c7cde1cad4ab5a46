#include "milter/session/coverage_book.hpp"

#include "common/base/log.hpp"
#include "common/storage/record.hpp"

namespace mailweir {
namespace {

constexpr std::string_view coverage_heading = "mailweir coverage 1\n";
constexpr std::size_t hours_kept = std::size_t{31} * 24;

}  // namespace

CoverageBook::CoverageBook(Path file, Clock clock) : file_(std::move(file)), clock_(std::move(clock)) {
    try {
        if (!std::filesystem::exists(file_)) return;
        const std::string text = read_file(file_);
        if (!text.starts_with(coverage_heading)) throw BadValue("it is of another format");
        hours_ = unpack<decltype(hours_)>(std::string_view(text).substr(coverage_heading.size()));
    } catch (const std::runtime_error& error) {
        Log("milter").warning("coverage_lost", {{"file", file_.native()}, {"reason", error.what()}});
    }
}

void CoverageBook::note(const Message& message, OutboundRecipients recipients) {
    if (recipients.uncovered == 0) {
        covered_ += recipients.all;
        return;
    }
    const std::scoped_lock lock(mutex_);
    this_hour().add(message, recipients);
    has_changed_ = true;
}

CoverageTally& CoverageBook::this_hour() {
    const TimePoint hour = std::chrono::floor<std::chrono::hours>(clock_());
    hours_.erase(hours_.upper_bound(hour), hours_.end());  // the clock has been set back
    if (hours_.size() > hours_kept) hours_.erase(hours_.begin());
    CoverageTally& tally = hours_[hour];
    const std::uint64_t covered = covered_.exchange(0);
    tally.outbound += covered;
    has_changed_ = has_changed_ || covered > 0;
    return tally;
}

void CoverageBook::follow_time() {
    std::unique_lock lock(mutex_);
    this_hour();
    lock.unlock();
    if (std::chrono::steady_clock::now() > saved_ + std::chrono::minutes(5)) save();
}

Coverage CoverageBook::of_last(Duration length) {
    const std::scoped_lock lock(mutex_);
    this_hour();
    const auto first = hours_.lower_bound(std::chrono::floor<std::chrono::hours>(clock_() - length));
    std::vector<const CoverageTally*> tallies;
    for (auto hour = first; hour != hours_.end(); ++hour) tallies.push_back(&hour->second);
    return Coverage::of(tallies, first == hours_.end() ? clock_() : first->first);
}

void CoverageBook::save() noexcept {
    saved_ = std::chrono::steady_clock::now();
    try {
        std::unique_lock lock(mutex_);
        this_hour();
        if (!std::exchange(has_changed_, false)) return;
        const std::string text = std::string(coverage_heading) + pack(hours_);
        lock.unlock();
        replace_file(file_, text);
    } catch (const std::exception& error) {
        Log("milter").warning("coverage_lost", {{"file", file_.native()}, {"reason", error.what()}});
    }
}

}  // namespace mailweir
