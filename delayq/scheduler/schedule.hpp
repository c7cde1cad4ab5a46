// The Schedule holds an Entry for each held message, and finds entries by ID, by timer, by age and by turn. It is only
// an index: if it is lost, it is rebuilt from the MessageStore. Both implementations choose from a
// ScheduleIndex in memory. One keeps its record on this node's disk, and one in Redis.
#pragma once

#include <functional>
#include <optional>
#include <stdexcept>
#include <vector>

#include "delayq/scheduler/message_store.hpp"
#include "delayq/scheduler/schedule_index.hpp"
#include "delayq/scheduler/wait_queue.hpp"

namespace mailweir {

// Another sidecar has changed the entry since it was read.
class ScheduleConflict : public std::runtime_error {
public:
    ScheduleConflict() : std::runtime_error("another node keeps changing the message") {}
};

// A shared schedule is being read into memory, a slice at each call.
class ScheduleNotRead : public QueueUnavailable {
public:
    ScheduleNotRead() : QueueUnavailable("its schedule is being read") {}
};

// Repeats the work, a few times at most, until it meets no conflict. So the work must read again what it changes.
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
    // Returns those of the entries that are still there.
    virtual std::vector<Entry> get_all(const std::vector<PackedId>& ids) = 0;
    virtual bool contains(const std::string& id) = 0;
    // Stores the entry and moves it to its lanes. One with no parts is removed for good. May throw ScheduleConflict.
    virtual void put(Entry& entry) = 0;
    // Removes an entry whose message cannot be read. Should the message turn up, it may be entered again.
    virtual void forget(Entry entry) = 0;
    // Lets a message that has been removed for good be entered again, as a restored one is.
    virtual void reopen(const std::string& /*id*/) {}
    // Lets the work's changes share one commit, where that saves time. Only each put() is sure to be atomic.
    virtual void transact(const std::function<void()>& work) = 0;
    // The same, for changes that a crash may undo without harm. Their commit may be put off until commit() is called.
    virtual void transact_lazily(const std::function<void()>& work) { transact(work); }
    virtual void commit() {}

    // Each of these returns one batch: the entries after this ID, in the order of arrival; those whose timer has ended;
    // and those that have outlived their own lifetime, or without one the queue's. The last two give the most overdue
    // first.
    virtual std::vector<Entry> after(const std::string& id) = 0;
    virtual std::vector<Entry> due_by(TimePoint now) = 0;
    virtual std::vector<Entry> outlived(Duration lifetime) = 0;
    // Returns one batch of the entries after this ID that have any of the tags, in the order of arrival. If very many
    // have, it may return others too.
    virtual std::vector<Entry> after(const std::string& id, const std::vector<Tag>& tags) = 0;
    // The same for the entries that the probe finds.
    virtual std::vector<Entry> after(const std::string& id, const Probe& probe) = 0;
    virtual std::uint64_t count_with(Tag tag) = 0;
    // The edition of tags that all entries are known to have, or "".
    virtual std::string tag_edition() = 0;
    virtual void set_tag_edition(const std::string& edition) = 0;
    // Returns "" if there is no entry.
    virtual std::string newest_id() = 0;
    // When the earliest timer ends.
    virtual std::optional<TimePoint> next_due() = 0;
    // This takes no longer for a longer queue.
    virtual Totals totals() = 0;

    // The index stays as it is while the work looks at it.
    virtual void look_at_index(const std::function<void(ScheduleIndex&)>& work) = 0;
    virtual WaitQueue wait_queue() = 0;
    // Gives out the turns that the WaitQueue chooses. The caller must pass them to end_turns().
    virtual WaitQueue::Given take_turns(const std::string& route, TimePoint now, const BusyMail& busy,
                                        std::size_t wanted, std::size_t per_key) {
        return wait_queue().next_turns(route, now, busy, wanted, per_key);
    }
    // Call this at most once for a turn, before any further turns are taken.
    virtual std::optional<Entry> entry_at_start_of(const Turn& turn) { return get(turn.id); }
    // Prolongs a turn whose delivery takes a while. Returns false if another node may have been given it since.
    virtual bool keep_turn(const Turn& /*turn*/) { return true; }
    // The same, and returns its entry, or nothing in place of false.
    virtual std::optional<Entry> keep_turn_and_get(const Turn& turn) { return get(turn.id); }
    virtual void end_turns(const std::vector<Turn>& /*turns*/) {}
    // Call this when a turn's message is not in the turn's lane. A shared schedule throws ScheduleConflict, and a local
    // one reports damage.
    [[noreturn]] virtual void fail_on_stale_turn() const = 0;

    // The time that timers go by.
    [[nodiscard]] virtual TimePoint now() const = 0;
    // The time that lifetimes go by. It moves only when advance_clock() is called.
    [[nodiscard]] virtual QueueTime clock() const = 0;
    virtual void advance_clock(Duration elapsed) = 0;

    // A new schedule is not whole until all held mail has been entered, and nothing may be released before that.
    virtual bool is_whole() = 0;
    virtual void mark_whole() = 0;
};

}  // namespace mailweir
