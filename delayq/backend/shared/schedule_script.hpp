// Runs the operations of the shared schedule's script, and keeps what each reply tells of the whole.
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

    // Throws SharedQueueDown.
    RedisReply run(std::string_view operation, Arguments arguments = Arguments::object());
    // Even while Redis counts as down. Throws RedisError.
    RedisReply insist(std::string_view operation, Arguments arguments);

    Dependency& redis() { return dependency_; }

    // As of the last reply.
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

// 0 if it is none.
std::uint64_t number_in(const RedisReply& reply);
TimePoint time_in(const RedisReply& reply);

}  // namespace mailweir
