// Counters in this process's memory. One lock makes each request atomic, and the clock is read under it, so that no
// charge is dated before the check that allowed it. The table is in shards so that housekeeping holds the lock briefly.
#pragma once

#include <array>
#include <mutex>
#include <unordered_map>

#include "limiter/counter_store.hpp"
#include "limiter/window.hpp"

namespace mailweir {

class MemoryStore final : public CounterStore {
public:
    struct Counter {
        Window window;
        Duration period{};
        TimePoint marked_until;
        TimePoint newest_waiting;
        bool changed = false;  // since it was last copied
    };
    using NamedCounter = std::pair<std::string, Counter>;
    static constexpr std::size_t shard_count = 256;

    explicit MemoryStore(Clock clock) : clock_(std::move(clock)) {}

    StoreOutcome apply(const StoreRequest& request) override;
    void refund(const std::vector<Charge>& charges) override;
    void renew_marks(const std::vector<CounterId>& counters) override;
    void clear_marks(const std::vector<LineEnd>& ends) override;
    void reset(const std::vector<CounterId>& counters) override;
    CounterPage scan(std::uint64_t cursor) override;

    // Makes the charges that another store has decided on.
    void record(const StoreRequest& request, const StoreOutcome& outcome);

    // Drops the shard's counters that have nothing left in their window, and no mark.
    void forget_idle(std::size_t shard);
    [[nodiscard]] std::size_t size() const;
    // Moves all charges and marks in time. `set_clock` does the same to the clock, with no request in between.
    void shift(Duration step, const std::function<void()>& set_clock);

    // For CounterJournal.
    std::vector<NamedCounter> copy(std::size_t shard, bool changed_only);
    void restore(NamedCounter saved);

private:
    struct Shard {
        std::unordered_map<std::string, Counter> counters;
        bool changed = false;
    };

    Shard& shard_of(const std::string& name);
    Counter* find(const std::string& name);
    Counter& change(const std::string& name);
    void charge(const StoreRequest& request, const StoreOutcome& outcome);

    Clock clock_;
    mutable std::mutex mutex_;
    std::array<Shard, shard_count> shards_;
};

}  // namespace mailweir
