// QueueEvents is what has happened to held mail that others must be told of: counts since the start, backlogs that have
// grown, and notices of failed or stranded mail, which wait here until the milter has taken them. Any thread may use
// it.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstdint>
#include <map>
#include <mutex>
#include <set>
#include <string>
#include <utility>

#include "common/base/losses.hpp"
#include "delayq/model/entry.hpp"
#include "history/history_event.hpp"
#include "notify/notice.hpp"
#include "spool/passed_log.hpp"

namespace mailweir {

class QueueEvents {
public:
    using Topic = std::pair<Event, std::string>;

    // Only the first notice for an event and a key is kept.
    void add_notice(const Notice& notice) {
        constexpr std::size_t max_waiting = 1000;
        const std::scoped_lock lock(mutex_);
        if (notices_.size() >= max_waiting) return note_loss("a notice was dropped", "too many wait for the milter");
        notices_.emplace(Topic(notice.event, notice.counter.key), notice);
    }

    std::map<Topic, Notice> take_notices() {
        const std::scoped_lock lock(mutex_);
        return std::exchange(notices_, {});
    }

    // The backlog of this rule and key may have grown, by this much at most.
    void add_backlog(const CounterId& counter, const Amounts& growth) {
        const std::scoped_lock lock(mutex_);
        backlogs_[counter] += growth;
    }

    std::optional<std::pair<CounterId, Amounts>> take_backlog() {
        const std::scoped_lock lock(mutex_);
        if (backlogs_.empty()) return std::nullopt;
        auto first = backlogs_.extract(backlogs_.begin());
        return std::pair(std::move(first.key()), first.mapped());
    }

    // Mail that had stepped aside, being frozen or stranded, waits for these counters again.
    void add_resumed(const std::vector<CounterId>& counters) {
        const std::scoped_lock lock(mutex_);
        resumed_.insert(counters.begin(), counters.end());
    }

    std::set<CounterId> take_resumed() {
        const std::scoped_lock lock(mutex_);
        return std::exchange(resumed_, {});
    }

    // What the HoursWatch has yet to see.
    struct HoursChanges {
        std::map<CounterId, TimePoint> stepped_out;  // with the arrival of the newest such mail
        std::set<Tag> dropped_tags;                  // that entries have lost
    };

    void add_mail_outside_hours(const CounterId& counter, TimePoint arrived) {
        const std::scoped_lock lock(mutex_);
        TimePoint& newest = hours_changes_.stepped_out[counter];
        newest = std::max(newest, arrived);
    }

    void add_dropped_tags(const std::vector<Tag>& before, const std::vector<Tag>& after) {
        const std::scoped_lock lock(mutex_);
        std::set<Tag>& dropped = hours_changes_.dropped_tags;
        std::ranges::set_difference(before, after, std::inserter(dropped, dropped.end()));
    }

    HoursChanges take_hours_changes() {
        const std::scoped_lock lock(mutex_);
        return std::exchange(hours_changes_, {});
    }

    // These two are set before any other thread starts.
    PassedLog* passed = nullptr;
    std::function<void(HistoryEvent)> note_in_history = [](const HistoryEvent&) {};

    std::atomic<std::uint64_t> stranded = 0;
    std::atomic<std::uint64_t> expired = 0;

private:
    std::mutex mutex_;
    std::map<Topic, Notice> notices_;
    std::map<CounterId, Amounts> backlogs_;
    std::set<CounterId> resumed_;
    HoursChanges hours_changes_;
};

}  // namespace mailweir
