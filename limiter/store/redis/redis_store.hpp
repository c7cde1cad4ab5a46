// RedisStore keeps the counters in Redis, so that several nodes share them. Each request is one atomic Lua script that
// runs on Redis's clock: see operations.lua.
#pragma once

#include <atomic>

#include "common/redis/client.hpp"
#include "limiter/store/counter_store.hpp"

namespace mailweir {

// A charge that was made elsewhere, and how long it counts.
struct PastCharge {
    Charge charge;
    Duration period{};
};

// Every method that asks Redis blocks, and throws RedisError on failure. FailoverStore decides what happens then.
class RedisStore final : public CounterStore {
public:
    // `node` is any name that only this queue has, and tells its backlog flags from the others'. Tests pass a clock to
    // replace Redis's.
    RedisStore(RedisClient& redis, std::string_view prefix, std::string_view node, Clock clock = {});

    StoreOutcome apply(const StoreRequest& request) override;
    void refund(const std::vector<Charge>& charges) override;
    void renew_backlog_flags(const std::vector<CounterId>& counters) override;
    void clear_backlog_flags(const std::vector<DrainedCounter>& ends) override;
    void reset(const std::vector<CounterId>& counters) override;
    CounterPage scan(std::uint64_t cursor) override;

    void add(const std::vector<PastCharge>& charges);
    // Makes sure that Redis takes writes.
    void probe();
    // How far Redis's clock was ahead of ours, at its last answer.
    [[nodiscard]] Duration clock_lead() const { return clock_lead_; }

    // "{PREFIX}:v1:counter:RULE:KEY". The braces keep all keys on one node of a cluster.
    [[nodiscard]] std::string name_of(const CounterId& counter) const;

private:
    class Call;
    template <class Item, class Write>
    void run_for_each(std::string_view operation, const std::vector<Item>& items, Write write);

    RedisClient& redis_;
    std::string key_prefix_;
    std::uint64_t node_;
    Clock clock_;
    std::atomic<Duration> clock_lead_{};
};

}  // namespace mailweir
