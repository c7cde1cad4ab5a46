// The entries of all held mail, found by ID, by timer, by age and by turn.
//
// It is not synced at each change, because the spool is the truth: what a power loss takes from here is found again
// there, at worst by repeating a delivery.
#pragma once

#include "delayq/schedule/lines.hpp"
#include "delayq/schedule/totals.hpp"

namespace mailweir {

class Schedule {
public:
    // Throws DamagedDatabase; then discard() it and begin again.
    explicit Schedule(const Path& path);
    static void discard(const Path& path);

    std::optional<Entry> get(const std::string& id);
    bool contains(const std::string& id);
    // An entry with no parts is removed.
    void put(const Entry& entry);
    void transact(const std::function<void()>& work) { database_.transact(work); }

    // Each of these gives one batch. The first goes by arrival; the others give the most overdue first.
    std::vector<Entry> after(const std::string& id);
    std::vector<Entry> due_by(TimePoint now);
    std::vector<Entry> born_by(QueueTime time);
    std::optional<TimePoint> next_due();

    // Takes no longer for a longer queue.
    Totals totals();

    Lines& lines() { return lines_; }

    [[nodiscard]] QueueTime clock() const { return clock_; }
    void advance_clock(Duration elapsed);

    // False from its creation until the whole spool has been entered.
    bool is_whole();
    void mark_whole();

private:
    Database database_;
    Lines lines_{database_};
    QueueTime clock_{};
    QueueTime saved_clock_{};
};

}  // namespace mailweir
