// The ScheduleScript runs the operations of the Lua script that keeps the shared schedule in Redis; the files in lua/
// are its parts. Every reply also carries the state of the whole queue, which this keeps, so that reading it costs no
// round trip.
#pragma once

#include <atomic>

#include <nlohmann/json.hpp>

#include "common/redis/client.hpp"
#include "delayq/backend/shared/dependency.hpp"
#include "delayq/model/entry.hpp"

template <>
struct nlohmann::adl_serializer<mailweir::Duration> {
    static void to_json(json& out, mailweir::Duration value) { out = value.count(); }
};

template <>
struct nlohmann::adl_serializer<mailweir::TimePoint> {
    static void to_json(json& out, mailweir::TimePoint value) { out = value.time_since_epoch(); }
};

namespace mailweir {

// Every method may be called from any thread.
class ScheduleScript {
public:
    using Arguments = nlohmann::json;

    // A clock takes the place of Redis's, for tests.
    ScheduleScript(RedisClient& redis, std::string_view prefix, Duration lease, Clock clock = {})
        : redis_(redis), key_(redis_key_prefix(prefix) + "queue:"), lease_(lease), test_clock_(std::move(clock)) {}

    // Throws QueueUnavailable.
    RedisReply run(std::string_view operation, Arguments arguments = Arguments::object());
    // This is for probes. It throws RedisError, and leaves the circuit breaker alone.
    RedisReply run_even_if_down(std::string_view operation, Arguments arguments);

    Dependency& redis() { return dependency_; }
    [[nodiscard]] const Dependency& redis() const { return dependency_; }

    // These are as of the last reply.
    [[nodiscard]] TimePoint now() const { return test_clock_ ? test_clock_() : system_now() + clock_lead_.load(); }
    [[nodiscard]] QueueTime clock() const { return clock_; }
    [[nodiscard]] bool paused() const { return paused_; }
    [[nodiscard]] bool whole() const { return whole_; }
    [[nodiscard]] std::uint64_t edition() const { return edition_; }

private:
    RedisClient& redis_;
    std::string key_;
    Duration lease_;
    Clock test_clock_;
    Dependency dependency_{"schedule"};
    std::atomic<Duration> clock_lead_{};
    std::atomic<QueueTime> clock_{};
    std::atomic<bool> paused_ = false;
    std::atomic<bool> whole_ = false;
    std::atomic<std::uint64_t> edition_ = 0;
};

// A reply that is not a number counts as 0.
std::uint64_t number_in(const RedisReply& reply);
TimePoint time_in(const RedisReply& reply);

}  // namespace mailweir
