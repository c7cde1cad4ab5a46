// The LocalSchedule is the Schedule of a single node. A ScheduleIndex in memory decides what comes next, and a
// ScheduleTable on disk is the record from which the index is filled at each start. The two change together, and a
// rollback of the table is undone in the index too.
//
// The table is not synced at each change, because it can be rebuilt: what a power loss takes from here is found again
// in the spool, at worst by repeating a delivery.
#pragma once

#include "common/base/log.hpp"
#include "delayq/backend/local/entry_cache.hpp"
#include "delayq/backend/local/schedule_table.hpp"
#include "delayq/scheduler/schedule.hpp"

namespace mailweir {

class LocalSchedule final : public Schedule {
public:
    // If the file is damaged, an empty schedule takes its place.
    LocalSchedule(Path path, Log log, Clock now = system_now);
    static void discard(const Path& path);

    // If the task meets a fault of the schedule's file, mends that and runs it once more. A damaged schedule is begun
    // afresh. One that cannot be written moves into memory, since releasing mail is what frees a full disk.
    void despite_faults(const std::function<void()>& task);
    // Moves a schedule that is in memory back to its file, if the disk has room for it and this much more.
    void return_to_disk(Bytes min_free);

    std::optional<Entry> get(const std::string& id) override;
    std::vector<Entry> get_all(const std::vector<PackedId>& ids) override;
    bool contains(const std::string& id) override { return table_.contains(id); }
    void put(Entry& entry) override;
    void forget(Entry entry) override;
    void transact(const std::function<void()>& work) override;
    void transact_lazily(const std::function<void()>& work) override;
    void commit() override;
    std::vector<Entry> after(const std::string& id) override { return table_.after(id); }
    std::vector<Entry> due_by(TimePoint now) override;
    std::vector<Entry> outlived(Duration lifetime) override;
    std::vector<Entry> after(const std::string& id, const std::vector<Tag>& tags) override;
    std::vector<Entry> after(const std::string& id, const Probe& probe) override { return table_.after(id, probe); }
    std::uint64_t count_with(Tag tag) override { return index_.count_with(tag); }
    std::string tag_edition() override;
    void set_tag_edition(const std::string& edition) override;
    std::string newest_id() override { return table_.newest_id(); }
    std::optional<TimePoint> next_due() override { return index_.next_due(); }
    Totals totals() override;
    void look_at_index(const std::function<void(ScheduleIndex&)>& work) override { work(index_); }
    WaitQueue wait_queue() override { return WaitQueue(index_.wait_store()); }
    [[noreturn]] void fail_on_stale_turn() const override;
    [[nodiscard]] TimePoint now() const override { return now_(); }
    [[nodiscard]] QueueTime clock() const override { return clock_; }
    void advance_clock(Duration elapsed) override;
    bool is_whole() override;
    void mark_whole() override;

private:
    struct IndexChange {
        std::optional<IndexedEntry> before;
        std::optional<IndexedEntry> after;
    };

    const StoredEntry* find(const std::string& id);
    // These run the work as part of the open transaction, and commit that. If either fails, it is rolled back.
    void add_to_transaction(const std::function<void()>& work);
    void end_transaction();
    // This also undoes the removals that were to be committed lazily.
    void roll_back();
    void repeat_lost_removals();
    void move_into_memory(const DatabaseFault& fault);
    void move_onto_disk();

    Path path_;
    Log log_;
    Clock now_;
    Database database_ = ScheduleTable::open(Database::in_memory);
    bool in_memory_ = false;
    std::chrono::steady_clock::time_point next_try_of_disk_;
    ScheduleTable table_{database_};
    ScheduleIndex index_;
    std::vector<IndexChange> uncommitted_;
    EntryCache cache_;
    std::vector<std::string> removed_;  // the IDs of entries whose removal may be uncommitted
    bool is_at_work_ = false;
    bool is_lazy_ = false;
    bool has_rolled_back_ = false;
    QueueTime clock_{};
    QueueTime saved_clock_{};
};

}  // namespace mailweir
