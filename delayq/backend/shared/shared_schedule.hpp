// The SharedSchedule is the Schedule of all nodes. A SharedTable in Redis is the record. Each node has a ScheduleCopy,
// which it keeps up to date from the table's changes, and chooses turns from that with the same WaitQueue as a local
// queue. It gets them only if no other node has taken a turn meanwhile. So no node leads, and none has to take over.
//
// Any thread may use it, but only one may call is_whole() and mark_whole().
#pragma once

#include "common/base/random.hpp"
#include "delayq/backend/shared/schedule_copy.hpp"
#include "delayq/backend/shared/shared_table.hpp"

namespace mailweir {

// Every method may throw QueueUnavailable.
class SharedSchedule final : public Schedule {
public:
    explicit SharedSchedule(ScheduleScript& script) : script_(script) { copy_.index().wait_store().news = &news_; }

    std::optional<Entry> get(const std::string& id) override;
    std::vector<Entry> get_all(const std::vector<PackedId>& ids) override;
    bool contains(const std::string& id) override {
        return table_.look_up({id}, false).at(0) == SharedTable::Presence::known;
    }
    void put(Entry& entry) override;
    void reopen(const std::string& id) override { table_.reopen(id); }
    void forget(Entry entry) override { remove(entry.id(), false); }
    void transact(const std::function<void()>& work) override { work(); }
    std::vector<Entry> after(const std::string& id) override { return after(id, Probe()); }
    std::vector<Entry> due_by(TimePoint now) override;
    std::vector<Entry> outlived(Duration lifetime) override;
    std::vector<Entry> after(const std::string& id, const std::vector<Tag>& tags) override;
    std::vector<Entry> after(const std::string& id, const Probe& probe) override;
    std::uint64_t count_with(Tag tag) override;
    std::string tag_edition() override { return script_.run("tag_edition").text; }
    void set_tag_edition(const std::string& edition) override {
        script_.run("set_tag_edition", {{"edition", edition}});
    }
    std::string newest_id() override;
    std::optional<TimePoint> next_due() override;
    Totals totals() override;
    void look_at_index(const std::function<void(ScheduleIndex&)>& work) override;
    WaitQueue wait_queue() override { return WaitQueue(copy_.index().wait_store(), Lock(mutex_)); }
    // It gives none while the queue is paused or its schedule is being rebuilt.
    WaitQueue::Given take_turns(const std::string& route, TimePoint now, const BusyMail& busy, std::size_t wanted,
                                std::size_t per_key) override;
    std::optional<Entry> entry_at_start_of(const Turn& turn) override;
    std::optional<Entry> keep_turn_and_get(const Turn& turn) override;
    bool keep_turn(const Turn& turn) override { return table_.renew_lease(turn); }
    void end_turns(const std::vector<Turn>& turns) override;
    [[noreturn]] void fail_on_stale_turn() const override { throw ScheduleConflict(); }
    [[nodiscard]] TimePoint now() const override { return script_.now(); }
    [[nodiscard]] QueueTime clock() const override { return script_.clock(); }
    void advance_clock(Duration elapsed) override { script_.run("advance_clock", {{"elapsed", elapsed}}); }
    bool is_whole() override { return table_.is_whole(); }
    void mark_whole() override { table_.mark_whole(); }

    // How large the queue is, and which shares of it are used up.
    SharedUsage usage(const SpoolLimits& limits);

private:
    using Lock = std::unique_lock<std::recursive_mutex>;

    // Brings the copy up to date with Redis. Throws ScheduleNotRead if that takes long, and goes on at the next call.
    void catch_up();
    // Returns the lock on a copy that is up to date with Redis, or with the last that this node has heard of it.
    Lock current_copy();
    Lock recent_copy();
    // Each does one batch, and returns whether it has come to the end.
    bool read_entries();
    bool read_changes();
    void take_news(const std::string& text);
    // Reads the entries, and corrects the copy if Redis has lost any.
    std::vector<Entry> read(const std::vector<PackedId>& ids, bool skips_leased = false);
    // Reads the entries that `find` names, and asks it again if they are all lost.
    std::vector<Entry> read_found(const std::function<std::vector<PackedId>()>& find);
    void remove(const std::string& id, bool for_good);
    void skip_own_change(SharedTable::OwnChange change);
    // An answer from half a schedule would mislead.
    void require_whole() const;

    ScheduleScript& script_;
    SharedTable table_{script_};
    const std::string name_ = random_token(12);  // by which it knows its own news
    std::atomic<bool> is_begun_ = false;
    std::recursive_mutex mutex_;  // guards all below
    ScheduleCopy copy_;
    std::optional<std::uint64_t> stamp_;  // of the last change that the copy has; none until it is begun
    std::optional<std::string> cursor_;   // while the entries are being read
    std::uint64_t turns_taken_ = 0;
    BusyMail turns_;
    std::vector<SharedTable::Row>
        leased_;     // the entries that came with the latest turns, which saves a round trip each
    WaitNews news_;  // that the other nodes have yet to be told
};

}  // namespace mailweir
