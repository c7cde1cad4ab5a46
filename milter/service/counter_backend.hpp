// CounterBackend builds the counter store that the config asks for, loads the directives, and maintains both on
// background threads. Every two seconds it drops some idle counters from memory and saves the rest, as it does when it
// is destroyed. Twice a second it probes Redis, if there is one, and exchanges directives with it.
#pragma once

#include "common/base/steady_time.hpp"
#include "common/net/event_loop.hpp"
#include "common/storage/state_dir.hpp"
#include "limiter/controls/directive_exchange.hpp"
#include "limiter/rules/rule.hpp"
#include "limiter/store/counter_journal.hpp"
#include "limiter/store/redis/failover_store.hpp"
#include "milter/service/directive_saver.hpp"
#include "milter/service/generation_file.hpp"

namespace mailweir {

class CounterBackend {
public:
    CounterBackend(const StateDir& state, const StoreSettings& settings, const Rules& rules);
    CounterBackend(const CounterBackend&) = delete;
    CounterBackend& operator=(const CounterBackend&) = delete;
    ~CounterBackend();

    // Call this at a reload.
    void follow_rules(const Rules& rules);

    // Exchanges directives with Redis, if there is one, and waits for that.
    void exchange_now();

    CounterStore& store() { return shared_ ? static_cast<CounterStore&>(*shared_) : memory_; }

    [[nodiscard]] const std::shared_ptr<Directives>& directives() const { return kept_.directives(); }
    // Returns the time on the store's clock, which is Redis's if the counters are there.
    [[nodiscard]] TimePoint now() const { return redis_ ? redis_->now() : steady_.now(); }

private:
    void probe();
    void follow_resets();
    void follow_clock();
    void save() noexcept;

    Log log_{"store"};
    SteadyTime steady_;  // the memory store's clock, which follows the system's or Redis's
    bool knows_redis_time_ = false;
    std::optional<RedisClient> client_;
    std::optional<RedisStore> redis_;
    MemoryStore memory_;
    std::optional<FailoverStore> shared_;
    DirectiveSaver kept_;
    std::optional<DirectiveExchange> exchange_;
    std::uint64_t directives_seen_ = 0;  // their edition
    TimePoint last_reset_;
    GenerationFile generation_;
    CounterJournal journal_;
    CounterJournal correspondents_;
    std::size_t next_shard_ = 0;
    // Each has a thread of its own, so that neither a slow disk nor a slow Redis delays anything else.
    EventLoop saver_{log_};
    EventLoop prober_{log_};
};

}  // namespace mailweir
