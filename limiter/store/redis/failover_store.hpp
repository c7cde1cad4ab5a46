// Redis while it works, and the on_failure policy while it does not. After one failure no message waits for Redis
// again: only probe() tries it.
//
// The local store is told of all that this node admits, so it knows that much when Redis fails. What is admitted
// meanwhile is handed to Redis on its return. It also answers a look that may be a guess, unless it or Redis has
// found the counter full: that saves most mail one of its two round trips.
#pragma once

#include <map>
#include <set>

#include "common/base/availability.hpp"
#include "common/base/log.hpp"
#include "limiter/store/memory_store.hpp"
#include "limiter/store/redis/redis_store.hpp"
#include "limiter/store/store_settings.hpp"

namespace mailweir {

class FailoverStore final : public CounterStore {
public:
    // The local store should follow Redis's clock.
    FailoverStore(RedisStore& redis, MemoryStore& local, OnFailure policy)
        : redis_(redis), local_(local), policy_(policy) {}

    StoreOutcome apply(const StoreRequest& request) override;
    void refund(const std::vector<Charge>& charges) override;
    void renew_backlog_flags(const std::vector<CounterId>& counters) override;
    void clear_backlog_flags(const std::vector<DrainedCounter>& ends) override;
    void reset(const std::vector<CounterId>& counters) override;
    CounterPage scan(std::uint64_t cursor) override;
    [[nodiscard]] Availability availability() const override;

    // Call this twice a second, from one thread.
    void probe();

private:
    struct Owed {
        Window window;
        Duration period{};
        Duration precision{};
    };

    // Returns whether Redis was up, and did the work.
    bool try_redis(const std::function<void()>& work);
    void note(const std::string& trouble);
    StoreOutcome apply_locally(StoreRequest request);
    [[nodiscard]] bool was_full(const StoreRequest& request) const;
    void note_full_doors(const StoreRequest& request, const StoreOutcome& outcome);
    void hand_over_owed();
    void forget_lapsed_owed();

    RedisStore& redis_;
    MemoryStore& local_;
    OnFailure policy_;
    Log log_{"store"};
    std::atomic<bool> is_up_ = false;

    mutable std::mutex mutex_;
    Availability availability_{.since = system_now()};
    std::map<CounterId, Owed> owed_;
    CounterId swept_until_;
    std::set<CounterId> full_doors_;  // when Redis last told of them
};

}  // namespace mailweir
