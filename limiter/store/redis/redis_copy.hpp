// A RedisCopy keeps this node's copy of what Redis must not lose, and refills Redis from it when Redis has lost data.
// Counters are not among that: a key that gets a fresh allowance hurts nobody, whereas a key whose correspondents are
// gone looks like a thief, one whose first mail is gone starts its ramp again, and a rule with `earn` would be new.
//
// The copy is the node's MemoryStore. That learns from the node's own mail as it passes. It also reads all
// correspondents from Redis again and again, so that one node can refill nearly everything, and what was forgotten
// stays forgotten.
#pragma once

#include <atomic>
#include <unordered_set>

#include "common/base/log.hpp"
#include "limiter/store/memory_store.hpp"
#include "limiter/store/redis/redis_store.hpp"

namespace mailweir {

class RedisCopy {
public:
    // `generation` is what generation() returned when the local store was last saved, or 0.
    RedisCopy(RedisStore& redis, MemoryStore& local, std::uint64_t generation)
        : redis_(redis), local_(local), seen_{generation}, refilled_id_(generation) {}

    // Without a rule on correspondents, ramps or earning, Redis has nothing to lose, and the copy does nothing.
    void set_needed(bool is_needed) { is_needed_ = is_needed; }
    [[nodiscard]] bool is_needed() const { return is_needed_; }

    // Looks at Redis's generation, and does a step of the refill if there is one. This and update() block and
    // throw RedisError. They and is_refilled() are for one thread.
    void probe();
    // Does a step of reading Redis's correspondents, if that is due.
    void update();
    // Has it be due, because an operator may have had some forgotten on another node.
    void update_soon() { must_update_ = true; }

    // Runs `ask`, which asks Redis and sets the generation that has answered. Returns whether the answer may lack data,
    // which no probe need have found yet.
    bool doubts(const std::function<void(Generation&)>& ask);
    // Whether Redis may lack data, as far as this node has seen.
    [[nodiscard]] bool is_in_doubt() const { return is_needed_ && is_in_doubt_; }
    // Whether no node is refilling Redis. The doubt lasts a second longer, in which the nodes correct their charges.
    [[nodiscard]] bool is_refilled() const;
    // When the last doubt ended.
    [[nodiscard]] TimePoint trusted_since() const { return trusted_since_; }
    // The ID of the last generation that has had this node's copy.
    [[nodiscard]] std::uint64_t generation() const { return refilled_id_; }

private:
    // A pass of update(): first over the owners in Redis, and then over those that only the copy has.
    struct Pass {
        bool is_past_redis = false;
        std::optional<std::uint64_t> cursor = 0;  // none after the last page
        std::vector<std::string> unread;
        std::chrono::steady_clock::duration work{};
        std::unordered_set<std::uint64_t> in_redis;  // hashes of the owners' names
    };

    [[nodiscard]] bool may_lack_data(const Generation& generation, Duration after_refill) const;
    // Whether Redis's clock has been set, and the local store has yet to move its times likewise.
    [[nodiscard]] bool clocks_differ() const;
    void refill();
    // Returns false at the end of the pass.
    bool list_owners(Pass& pass);
    void end_pass(std::chrono::steady_clock::duration work);
    void adopt_owners(std::vector<std::string>& unread);

    RedisStore& redis_;
    MemoryStore& local_;
    Log log_{"store"};

    std::atomic<bool> is_needed_ = true;
    Generation seen_;                        // at the last probe
    std::atomic<std::uint64_t> probes_ = 0;  // of that, for other threads
    std::atomic<std::uint64_t> refilled_id_;
    std::size_t next_shard_ = 0;  // to refill
    bool has_logged_loss_ = false;
    bool had_same_clock_ = false;
    std::atomic<bool> is_in_doubt_ = false;
    std::atomic<TimePoint> trusted_since_{};

    std::optional<Pass> pass_;
    std::chrono::steady_clock::time_point next_update_;
    std::atomic<bool> must_update_ = false;
};

}  // namespace mailweir
