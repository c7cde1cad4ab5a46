// A FaultyStore is the counter store of a simulated site: in memory, or in a real Redis that a test can make down,
// full, slow or empty.
#pragma once

#include "limiter/store/redis/failover_store.hpp"
#include "tests/unit/support/redis_server.hpp"

namespace mailweir::test {

class FaultyStore {
public:
    // Without a policy, the counters are in memory.
    CounterStore& open(HandClock& time, const std::string& on_failure) {
        memory_.emplace(time.clock(), default_max_keys, !on_failure.empty());
        if (on_failure.empty()) return *memory_;
        mend();
        empty();
        redis_.emplace(server().own_client(), "mailweir", "node", [this, &time] { return time.now += delay; });
        failover_.emplace(*redis_, *memory_, on_failure == "local" ? OnFailure::local : OnFailure::tempfail);
        probe();
        return *failover_;
    }

    void probe() {
        if (failover_) failover_->probe();
    }

    static void take_down() { server().tell({"ACL", "SETUSER", "default", "-eval", "-evalsha"}); }
    static void fill() { server().tell({"CONFIG", "SET", "maxmemory", "1"}); }
    static void empty() { server().tell({"FLUSHALL"}); }
    static void mend() {
        server().tell({"ACL", "SETUSER", "default", "+eval", "+evalsha"});
        server().tell({"CONFIG", "SET", "maxmemory", "0"});
    }

    Duration delay{};  // of each look at Redis or its clock

private:
    static RedisServer& server() { return RedisServer::second(); }

    std::optional<MemoryStore> memory_;
    std::optional<RedisStore> redis_;
    std::optional<FailoverStore> failover_;
};

}  // namespace mailweir::test
