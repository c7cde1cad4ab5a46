// The store that the config asks for, with its upkeep. Counters in memory are saved every two seconds and at the end,
// and rid of idle keys. Redis is probed twice a second.
#pragma once

#include "common/event_loop.hpp"
#include "common/state_dir.hpp"
#include "limiter/counter_journal.hpp"
#include "limiter/redis/failover_store.hpp"

namespace mailweir {

class Counters {
public:
    Counters(const StateDir& state, const StoreSettings& settings);
    Counters(const Counters&) = delete;
    Counters& operator=(const Counters&) = delete;
    ~Counters();

    CounterStore& store() { return shared_ ? static_cast<CounterStore&>(*shared_) : memory_; }

private:
    void save() noexcept;

    Log log_{"store"};
    std::optional<RedisClient> client_;
    std::optional<RedisStore> redis_;
    MemoryStore memory_{[this] { return system_now() + (redis_ ? redis_->clock_lead() : Duration()); }};
    std::optional<FailoverStore> shared_;
    CounterJournal journal_;
    std::size_t next_shard_ = 0;
    bool saving_fails_ = false;
    // Each has a thread of its own, so that neither a slow disk nor a slow Redis delays anything else.
    EventLoop saver_{log_};
    EventLoop prober_{log_};
};

}  // namespace mailweir
