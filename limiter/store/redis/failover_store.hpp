// The FailoverStore counts in Redis while that works, and follows the `on_failure` policy while it does not. After one
// failure no message waits for Redis again: only probe() tries it. Any thread may use it.
//
// A store in memory is charged for all that this node admits, and learns from it, so it knows that much when Redis
// fails. What is admitted during an outage is added to Redis on its return. The store in memory also answers the checks
// at MAIL and RCPT, which may be guesses, unless it or Redis has found the counter full. That saves most mail one of
// its two round trips.
//
// A full Redis is an outage only for new mail. Releases and commands still use it, since a shared queue that drains is
// what frees its memory.
//
// While Redis is down or full, and while the nodes refill it after it has lost data, every outcome is marked as in
// doubt.
#pragma once

#include <map>
#include <set>

#include "common/base/circuit_breaker.hpp"
#include "common/base/log.hpp"
#include "limiter/store/memory_store.hpp"
#include "limiter/store/redis/provisional_charges.hpp"
#include "limiter/store/redis/redis_copy.hpp"
#include "limiter/store/redis/redis_store.hpp"
#include "limiter/store/store_settings.hpp"

namespace mailweir {

class FailoverStore final : public CounterStore {
public:
    // The local store must be a copy of Redis, and should follow its clock. RedisCopy explains the generation.
    FailoverStore(RedisStore& redis, MemoryStore& local, OnFailure policy, std::uint64_t generation = 0)
        : redis_(redis), local_(local), policy_(policy), copy_(redis, local, generation) {}

    [[nodiscard]] TimePoint now() const override { return redis_.now(); }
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
    [[nodiscard]] Availability availability() const override;
    [[nodiscard]] std::string doubt() const override;
    RedisCopy& copy() { return copy_; }
    // Whether Redis is up, or only full.
    [[nodiscard]] bool redis_answers() const { return breaker_.is_up() || is_full(); }

    // Call this twice a second, from one thread.
    void probe();

private:
    // What a counter was charged while Redis was down.
    struct Owed {
        void append_to(std::vector<PastCharge>& charges, const CounterId& counter) const;

        Window window;
        Duration period{};
        Duration precision{};
        bool is_distinct = false;
    };

    [[nodiscard]] bool is_full() const { return full_since_.load() != TimePoint(); }
    // Does the work unless Redis is known not to answer. Returns whether it is done.
    bool try_redis(const std::function<void()>& work);
    // For a listing. Throws if it cannot be had.
    void list_from_redis(const std::function<void()>& work);
    void note_failure(const RedisError& error);
    void log_change(const Availability& redis) const;
    StoreOutcome apply_in_redis(const StoreRequest& request);
    StoreOutcome apply_locally(StoreRequest request);
    [[nodiscard]] bool was_full(const StoreRequest& request) const;
    void note_full_counters(const StoreRequest& request, const StoreOutcome& outcome);
    std::vector<Charge> cancel_owed(std::vector<Charge> refunds);
    void correct_charges();
    void owe(const OwnerContacts& learnt);
    void hand_over_contacts();
    void hand_over_owed();
    // Only for the counters of these claims or queries.
    template <class Item>
    void hand_over_owed(const std::vector<Item>& items);
    void forget_lapsed_owed();

    RedisStore& redis_;
    MemoryStore& local_;
    OnFailure policy_;
    RedisCopy copy_;
    ProvisionalCharges provisional_;
    Log log_{"store"};
    CircuitBreaker breaker_{[this](const Availability& changed) { log_change(changed); }};
    std::atomic<TimePoint> full_since_{};  // the epoch unless the breaker is open because Redis is full

    std::mutex large_request_mutex_;

    mutable std::mutex mutex_;
    std::map<CounterId, Owed> owed_;
    std::map<std::string, OwnerContacts> unsent_contacts_;  // by owner
    std::size_t owed_contacts_ = 0;
    CounterId swept_until_;
    std::set<CounterId> full_counters_;  // of refusing rules, as Redis last reported them
};

}  // namespace mailweir
