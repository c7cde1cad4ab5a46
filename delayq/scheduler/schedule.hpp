// The entries of all held mail, found by ID, by timer, by age and by turn. It can be rebuilt from the MessageStore.
#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <vector>

#include "delayq/model/totals.hpp"
#include "delayq/scheduler/wait_queue.hpp"

namespace mailweir {

// Another sidecar has changed the entry since it was read.
class ScheduleConflict : public std::runtime_error {
public:
    ScheduleConflict() : std::runtime_error("another node keeps changing the message") {}
};

// The work must read anew what it changes.
inline void despite_conflicts(const std::function<void()>& work) {
    for (int tries_left = 10;; --tries_left) {
        try {
            return work();
        } catch (const ScheduleConflict&) {
            if (tries_left == 0) throw;
        }
    }
}

class Schedule {
public:
    Schedule() = default;
    Schedule(const Schedule&) = delete;
    Schedule& operator=(const Schedule&) = delete;
    virtual ~Schedule() = default;

    virtual std::optional<Entry> get(const std::string& id) = 0;
    virtual bool contains(const std::string& id) = 0;
    // An entry with no parts is done with for good. May throw ScheduleConflict.
    virtual void put(Entry& entry) = 0;
    // Its message cannot be read. Should that change, it is entered again.
    virtual void forget(Entry entry) = 0;
    // Saves syncs. Only each put() is sure to be atomic.
    virtual void transact(const std::function<void()>& work) = 0;

    // Each of these gives one batch. The first goes by arrival; the others give the most overdue first.
    virtual std::vector<Entry> after(const std::string& id) = 0;
    virtual std::vector<Entry> due_by(TimePoint now) = 0;
    virtual std::vector<Entry> born_by(QueueTime time) = 0;
    virtual std::optional<TimePoint> next_due() = 0;
    // Takes no longer for a longer queue.
    virtual Totals totals() = 0;

    virtual WaitQueue& wait_queue() = 0;

    // The time that timers go by.
    [[nodiscard]] virtual TimePoint now() const = 0;
    [[nodiscard]] virtual QueueTime clock() const = 0;
    virtual void advance_clock(Duration elapsed) = 0;

    // False from its creation until all held mail has been entered.
    virtual bool is_whole() = 0;
    virtual void mark_whole() = 0;
};

}  // namespace mailweir
