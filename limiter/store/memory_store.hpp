// MemoryStore keeps the counters and the correspondents in this process's memory. One lock makes each request atomic,
// and the clock is read under it, so that no charge is dated before the check that allowed it. The table is split into
// shards so that housekeeping holds the lock only briefly.
#pragma once

#include <array>
#include <mutex>
#include <unordered_map>

#include "limiter/store/correspondent_table.hpp"
#include "limiter/store/counter_store.hpp"
#include "limiter/store/counter_table.hpp"
#include "limiter/store/store_settings.hpp"

namespace mailweir {

class MemoryStore : public CounterStore {
public:
    static constexpr std::size_t shard_count = 256;

    // Each shard gets an equal part of max_keys, and evicts its lightest counters when that is full. It has as many
    // owners of correspondents.
    explicit MemoryStore(Clock clock, std::size_t max_keys = default_max_keys, bool is_copy_of_redis = false);

    [[nodiscard]] TimePoint now() const override { return clock_(); }
    StoreOutcome apply(const StoreRequest& request) override;
    CounterReadings read(const std::vector<CounterQuery>& queries) override;
    void refund(const std::vector<Charge>& charges) override;
    void raise(const std::vector<PastCharge>& peaks) override;
    void renew_backlog_flags(const std::vector<CounterId>& counters) override;
    void clear_backlog_flags(const std::vector<DrainedCounter>& ends) override;
    void reset(const std::vector<CounterId>& counters) override;
    CounterPage scan(std::uint64_t cursor) override;
    void learn(const OwnerContacts& learnt) override;
    std::uint64_t forget(const CorrespondentFilter& gained) override;
    CorrespondentCount count_correspondents(const CorrespondentFilter& gained, Duration memory) override;
    OwnerPage scan_owners(std::uint64_t cursor) override;

    // Records the charges and the correspondents that another store has decided on, without checking any limit.
    void record(const StoreRequest& request, const StoreOutcome& outcome);
    // Replaces the counter's charges with those that were read from another store.
    void set_window(const CounterId& id, const WindowShape& shape, Window window);

    // RedisCopy moves data between this store and Redis with these. See CorrespondentTable for the first two.
    [[nodiscard]] std::vector<OwnerRecord> owner_records(std::size_t shard) const;
    void adopt(OwnerRecord record, TimePoint as_of);
    [[nodiscard]] std::vector<PastCharge> charges_of_the_past(std::size_t shard);

    // Drops the shard's counters that have nothing left in their window, and no backlog flag, and its
    // correspondents that have lapsed.
    void forget_idle(std::size_t shard);
    [[nodiscard]] std::size_t size() const;
    // How many live counters have been evicted since the last call.
    std::size_t take_evictions();
    // Moves all charges, backlog flags and correspondents in time by `step`. It calls `set_clock` under the lock to
    // move the clock likewise, so that no request comes in between.
    void shift(Duration step, const std::function<void()>& set_clock);

    // CounterJournal saves and loads the packed records with these. restore() throws BadValue.
    enum class Part : std::uint8_t { counters, correspondents };
    [[nodiscard]] bool is_copy_of_redis() const { return is_copy_of_redis_; }
    std::string copy(Part part, std::size_t shard, bool changed_only);
    void restore(Part part, std::string_view copied);

private:
    CounterTable& shard_of(const Counter& counter);
    CorrespondentTable& shard_of(const std::string& owner);
    std::vector<bool> known_groups(const StoreRequest& request, TimePoint now);
    void learn(const OwnerContacts& learnt, TimePoint now);
    void restore_counter(std::string_view record, TimePoint now);
    // Sets those of the counters at work that hold mail, and notes which claims' counters have changed.
    void set_backlog_flags(const StoreRequest& request, const StoreOutcome& outcome, SmallVector<bool>& changed);
    TimePoint oldest_waiting_for(const Counter& counter, TimePoint now);
    bool load(const CounterId& id, Counter& counter);
    // Loads the counter without its lapsed slots. Returns whether it was stored with another shape.
    bool load_window(const CounterId& id, const WindowShape& shape, TimePoint now, Counter& counter);
    void store(const Counter& counter, TimePoint now);

    Clock clock_;
    bool is_copy_of_redis_;
    std::size_t shard_capacity_;
    std::uint64_t scatter_;  // secret, so that nobody can aim a flood of keys at one shard
    mutable std::mutex mutex_;
    std::array<CounterTable, shard_count> shards_;
    std::array<CorrespondentTable, shard_count> correspondents_;
    std::vector<Counter> at_work_;  // kept between requests so that their buffers are reused
    // CounterView::oldest_waiting, by the counter's name. It is not saved, since the sidecar asks again after a
    // restart.
    std::unordered_map<std::string, TimePoint> oldest_waiting_;
    std::size_t evictions_ = 0;
};

}  // namespace mailweir
