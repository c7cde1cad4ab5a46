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

Amounts BacklogWatch::threshold_of(const CounterId& counter) const {
    const auto found = queue_.settings().freeze_backlogs.find(counter.rule);
    return found == queue_.settings().freeze_backlogs.end() ? no_limits : found->second;
}

bool BacklogWatch::step() {
    if (!limiter_.is_up()) return false;
    if (!count_) begin_count();
    if (!count_) return false;
    go_on_counting(*count_);
    return true;
}

void BacklogWatch::begin_count() {
    auto grown = queue_.events().take_backlog();
    if (!grown) return;
    auto& [counter, growth] = *grown;
    if (const auto last = counted_.find(counter); last != counted_.end()) last->second.growth += growth;
    const TimePoint thawed = queue_.freezes().directives().thawed_at(counter.key);
    count_ = {{.counter = std::move(counter), .thawed = thawed}};
}

// A long backlog is read again only if it may have reached the threshold, or has changed by a sixteenth.
bool BacklogWatch::is_worth_counting(const CounterId& counter) {
    const auto holds_all = [](const Directive& freeze) { return freeze.scope.is_whole_site(); };
    if (std::ranges::any_of(queue_.freezes().directives().freezes_over(counter.key), holds_all)) {
        counted_.erase(counter);
        return false;
    }
    const auto found = counted_.find(counter);
    const auto held = queue_.count_with(tag_of_key(counter.key));
    if (found == counted_.end() || !held) return true;
    const auto& [waiting, held_then, growth] = found->second;
    const Amounts threshold = threshold_of(counter);
    // Other nodes add to a shared queue too, which only the index tells of.
    if (!waiting.is_stalled && (*held >= threshold.count || reaches(waiting.amounts + growth, threshold))) return true;
    const auto has_grown = [&amounts = waiting.amounts, &more = growth](Metric metric) {
        return more[metric] > amounts[metric] / 16;
    };
    return std::max(*held, held_then) - std::min(*held, held_then) >= *held / 16 ||
           std::ranges::any_of(all_metrics, has_grown);
}

void BacklogWatch::go_on_counting(Count& count) {
    ReportBacklog& backlog = count.report;
    if (count.after.empty() && !is_worth_counting(backlog.counter)) return count_.reset();
    if (count.after.empty()) count.after = message_id_at(backlog.thawed);

    const std::vector<Entry> entries = queue_.entries_after(count.after, {tag_of_key(backlog.counter.key)});
    for (const Entry& entry : entries) {
        count.after = entry.id();
        if (!add_if_waiting(entry, backlog.counter, backlog.waiting)) continue;
        backlog.message = entry.envelope.message;
        backlog.id = entry.id();
        backlog.queue_id = entry.envelope.queue_id;
        // Only a part of a stalled backlog counts, so it is read whole.
        if (!backlog.waiting.is_stalled && reaches(backlog.waiting.amounts, threshold_of(backlog.counter)))
            return end_count(backlog);
    }
    if (entries.empty()) end_count(backlog);
}

void BacklogWatch::end_count(const ReportBacklog& report) {
    constexpr std::size_t max_remembered = 10'000;
    if (counted_.size() >= max_remembered) counted_.clear();
    counted_[report.counter] = {report.waiting, queue_.count_with(tag_of_key(report.counter.key)).value_or(0)};
    if (report.waiting.amounts.count > 0)
        limiter_.report_backlog(report, [this, counter = report.counter](bool is_decided) {
            if (!is_decided) undecided_.insert(counter);
        });
    count_.reset();
}

void BacklogWatch::ask_again() {
    for (const CounterId& counter : std::exchange(undecided_, {})) {
        counted_.erase(counter);
        queue_.events().add_backlog(counter, {});
    }
}

}  // namespace mailweir
