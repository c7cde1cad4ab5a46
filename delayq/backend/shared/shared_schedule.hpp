// The SharedSchedule is the Schedule of all nodes, kept in Redis by lua/entries.lua. Each entry has a version, so a
// change that another node has overtaken throws ScheduleConflict. Any thread may use it, but only one may
// call is_whole() and mark_whole().
#pragma once

#include "delayq/backend/shared/shared_wait_store.hpp"
#include "delayq/scheduler/schedule.hpp"
#include "spool/shares.hpp"

namespace mailweir {

// Every method may throw QueueUnavailable.
class SharedSchedule final : public Schedule {
public:
    enum class Presence : std::uint8_t { known, gone, missing };

    explicit SharedSchedule(ScheduleScript& script) : script_(script) {}

    std::optional<Entry> get(const std::string& id) override;
    bool contains(const std::string& id) override { return look_up({id}, false).at(0) == Presence::known; }
    void put(Entry& entry) override;
    void forget(Entry entry) override { remove(entry, false); }
    void transact(const std::function<void()>& work) override { work(); }
    std::vector<Entry> after(const std::string& id) override;
    std::vector<Entry> due_by(TimePoint now) override;
    std::vector<Entry> born_by(QueueTime time) override;
    std::vector<Entry> after(const std::string& id, const std::vector<Tag>& tags) override;
    std::uint64_t count_with(Tag tag) override;
    std::string tag_edition() override;
    void set_tag_edition(const std::string& edition) override;
    std::string newest_id() override;
    std::optional<TimePoint> next_due() override;
    Totals totals() override;
    SharedWaitStore& wait_store() override { return wait_store_; }
    [[noreturn]] void fail_on_stale_turn() const override { throw ScheduleConflict(); }
    [[nodiscard]] TimePoint now() const override { return script_.now(); }
    [[nodiscard]] QueueTime clock() const override { return script_.clock(); }
    void advance_clock(Duration elapsed) override { script_.run("advance_clock", {{"elapsed", elapsed}}); }
    bool is_whole() override;
    // It has no effect if Redis has been emptied again since is_whole().
    void mark_whole() override { script_.run("mark_whole", {{"epoch", epoch_}}); }

    // Says for each ID whether it has an entry, has lately left the queue, or neither. While sweeping, it also mends
    // the indexes of those that have an entry.
    std::vector<Presence> look_up(const std::vector<std::string>& ids, bool sweeping);
    // Whether Redis has the memory for new mail. All else is done even if it has not.
    bool has_room() { return number_in(script_.run("has_room")) == 1; }
    // How large the queue is, and which shares of it are used up.
    SharedUsage usage(const SpoolLimits& limits);

private:
    void remove(const Entry& entry, bool for_good);
    // An answer from half a schedule would mislead.
    void require_whole() const;

    ScheduleScript& script_;
    SharedWaitStore wait_store_{script_};
    std::string epoch_;
};

}  // namespace mailweir
