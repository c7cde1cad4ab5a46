#include "delayq/scheduler/backlog_watch.hpp"

#include <algorithm>

#include "delayq/model/tags.hpp"
#include "spool/spool_name.hpp"

namespace mailweir {
namespace {

// Adds the entry to the waiting mail and returns true, if any of its recipients waits for the counter.
bool add_if_waiting(const Entry& entry, const CounterId& counter, WaitingMail& waiting) {
    const RecipientSet recipients = entry.recipients([&](const Standing& standing) {
        bool counts = false;
        for (const Hold& hold : standing.holds) {
            if (!standing.is_in_backlog() || hold.rule != counter.rule || hold.key != counter.key) continue;
            waiting.is_stalled = waiting.is_stalled || hold.stalled;
            counts = counts || !hold.doubtful;
        }
        return counts;
    });
    if (recipients.empty()) return false;
    if (waiting.amounts.count == 0) waiting.oldest = entry.envelope.arrived;
    waiting.newest = entry.envelope.arrived;
    waiting.amounts += cost_of(entry.envelope.message.size, recipients.size(), false);
    return true;
}

}  // namespace

std::uint64_t BacklogWatch::threshold_of(const CounterId& counter) const {
    const auto found = queue_.settings().freeze_backlogs.find(counter.rule);
    return found == queue_.settings().freeze_backlogs.end() ? unlimited : found->second;
}

bool BacklogWatch::step() {
    if (!limiter_.is_up()) return false;
    if (!count_) begin_count();
    if (!count_) return false;
    go_on_counting(*count_);
    return true;
}

void BacklogWatch::begin_count() {
    auto counter = queue_.events().take_backlog();
    if (!counter) return;
    const TimePoint thawed = queue_.freezes().directives().thawed_at(counter->key);
    count_ = {{.counter = std::move(*counter), .thawed = thawed}};
}

// The index has all mail of the key, which settles the usual case without reading any.
bool BacklogWatch::is_worth_counting(const CounterId& counter) {
    const std::uint64_t threshold = threshold_of(counter);
    const std::uint64_t held = queue_.count_with(tag_of_key(counter.key)).value_or(threshold);
    if (held < threshold || !queue_.freezes().directives().freezes_over(counter.key).empty()) {
        last_read_.erase(counter);
        return false;
    }
    // A stalled backlog is read whole, so a long one is read again only when its length has changed by a sixteenth.
    const auto last = last_read_.find(counter);
    return last == last_read_.end() || std::max(held, last->second) - std::min(held, last->second) >= held / 16;
}

void BacklogWatch::go_on_counting(Count& count) {
    ReportBacklog& backlog = count.report;
    const auto is_long = [&] { return backlog.waiting.amounts.count >= threshold_of(backlog.counter); };
    const Tag tag = tag_of_key(backlog.counter.key);
    if (count.after.empty() && !is_worth_counting(backlog.counter)) return count_.reset();
    if (count.after.empty()) count.after = message_id_at(backlog.thawed);

    const std::vector<Entry> entries = queue_.entries_after(count.after, {tag});
    for (const Entry& entry : entries) {
        count.after = entry.id();
        if (!add_if_waiting(entry, backlog.counter, backlog.waiting) || !is_long()) continue;
        backlog.message = entry.envelope.message;
        backlog.id = entry.id();
        backlog.queue_id = entry.envelope.queue_id;
        if (backlog.waiting.is_stalled) continue;
        report(backlog);
        return count_.reset();
    }
    if (!entries.empty()) return;

    constexpr std::size_t max_remembered = 10'000;
    if (last_read_.size() >= max_remembered) last_read_.clear();
    if (backlog.waiting.is_stalled) last_read_[backlog.counter] = queue_.count_with(tag).value_or(0);
    if (is_long()) report(backlog);
    count_.reset();
}

void BacklogWatch::report(const ReportBacklog& report) {
    limiter_.report_backlog(report, [this, counter = report.counter](bool is_decided) {
        if (!is_decided) undecided_.insert(counter);
    });
}

void BacklogWatch::ask_again() {
    for (const CounterId& counter : std::exchange(undecided_, {})) {
        last_read_.erase(counter);
        queue_.events().add_backlog(counter);
    }
}

}  // namespace mailweir
