#include "delayq/scheduler/hours_watch.hpp"

namespace mailweir {

void HoursWatch::follow() {
    const ReleaseHours& hours = queue_.settings().release_hours;
    const TimePoint now = queue_.now();
    for (const auto& [rule, of_rule] : hours.by_rule) {
        if (of_rule.hours.contains(now, of_rule.zone))
            closed_rules_.erase(rule);
        else if (closed_rules_.insert(rule).second)
            rescan_.request(tag_of_rule(rule), Rescan::Cause::freeze);
    }

    const QueueEvents::HoursChanges changes = queue_.events().take_hours_changes();
    std::vector<CounterId> to_flag;
    for (const auto& [counter, newest] : changes.stepped_out) {
        // Mail that only another rule's hours keep back lets this counter's other mail pass, so its flag is cleared.
        if (!hours.has(counter.of_rule().rule)) {
            queue_.schedule().wait_queue().record_backlog_flag("", counter, newest);
            continue;
        }
        const auto [backlog, is_new] =
            backlogs_.try_emplace(tag_of_backlog_outside_hours(counter), DrainedCounter{counter});
        backlog->second.newest = std::max(backlog->second.newest, newest);
        if (is_new) to_flag.push_back(counter);
    }
    if (!to_flag.empty()) limiter_.update_backlog_flags(std::move(to_flag), {}, [](bool) {});
    for (const Tag tag : changes.dropped_tags) check(tag);
}

void HoursWatch::check(Tag tag) {
    const auto backlog = backlogs_.find(tag);
    if (backlog == backlogs_.end() || queue_.count_with(tag) != 0U) return;
    // From here on the flag is the wait queue's, which has it cleared unless mail has come back to the counter's lanes.
    queue_.schedule().wait_queue().record_backlog_flag("", backlog->second.counter, backlog->second.newest);
    backlogs_.erase(backlog);
}

void HoursWatch::renew_backlog_flags() {
    // In a shared queue, another node may have taken the mail away.
    for (auto backlog = backlogs_.begin(); backlog != backlogs_.end();) check((backlog++)->first);
    std::vector<CounterId> counters;
    counters.reserve(backlogs_.size());
    for (const auto& [tag, backlog] : backlogs_) counters.push_back(backlog.counter);
    if (!counters.empty()) limiter_.update_backlog_flags(std::move(counters), {}, [](bool) {});
}

}  // namespace mailweir
