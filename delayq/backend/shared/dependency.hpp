// A Dependency is the circuit breaker of one half of a shared queue: Redis or the object store. While that is down,
// work that needs it throws QueueUnavailable at once, until a probe gets through. Any thread may use it.
#pragma once

#include "common/base/circuit_breaker.hpp"
#include "common/base/log.hpp"
#include "common/redis/protocol.hpp"
#include "delayq/scheduler/message_store.hpp"

namespace mailweir {

class Dependency {
public:
    explicit Dependency(std::string name)
        : breaker_([name = std::move(name)](const Availability& changed) { log_change(name, changed); }) {
        // It counts as up until it has failed, so that work need not wait for the first probe.
        breaker_.succeeded(system_now());
    }

    [[nodiscard]] bool is_up() const { return breaker_.is_up(); }
    [[nodiscard]] Availability availability() const { return breaker_.availability(); }

    // Throws QueueUnavailable if it is down.
    void require() const {
        if (const Availability now = availability(); !now.is_up()) throw QueueUnavailable(now.trouble);
    }

    // Takes it to be down from now on, and throws QueueUnavailable.
    [[noreturn]] void fail(const std::string& trouble) {
        breaker_.failed(trouble, system_now());
        throw QueueUnavailable(trouble);
    }

    // Runs work on Redis, where any error counts as an outage.
    template <class Work>
    auto use(Work work) {
        require();
        try {
            return work();
        } catch (const RedisError& error) {
            fail(error.what());
        }
    }

    // Runs the work even while it is down, and returns whether it is up now.
    bool probe(const std::function<void()>& work) { return breaker_.probe(work, system_now); }

private:
    static void log_change(const std::string& name, const Availability& now) {
        if (now.is_up())
            Log("delayq").info("shared_up", {{"part", name}});
        else
            Log("delayq").warning("shared_down",
                                  {{"part", name}, {"reason", now.trouble}, {"effect", "held mail waits"}});
    }

    CircuitBreaker breaker_;
};

}  // namespace mailweir
