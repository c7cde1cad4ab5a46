// MilterStats counts the milter's verdicts and times its decisions, for `status` and the metrics. Any thread may call
// it. Accepted mail takes no lock here; all other mail is logged as well, which costs far more than the lock.
#pragma once

#include <atomic>
#include <mutex>

#include "limiter/decision/verdict.hpp"
#include "limiter/service/limiter.hpp"
#include "limiter/store/store_settings.hpp"
#include "milter/session/status.hpp"

namespace mailweir {

class MilterStats {
public:
    // Times one decision, until it is destroyed.
    class Stopwatch {
    public:
        explicit Stopwatch(MilterStats& stats) : stats_(stats) {}
        Stopwatch(const Stopwatch&) = delete;
        Stopwatch& operator=(const Stopwatch&) = delete;
        ~Stopwatch();

    private:
        MilterStats& stats_;
        std::chrono::steady_clock::time_point started_ = std::chrono::steady_clock::now();
    };

    explicit MilterStats(const StoreSettings& store);

    void count_accept() { ++accepted_; }
    void count_recipients(std::size_t all, std::size_t strangers) {
        known_ += all - strangers;
        strangers_ += strangers;
    }
    void count_hold(const Verdict& verdict) { count_stopped(verdict, "hold"); }
    void count_discard(const Verdict& discards) { count_stopped(discards, "discard"); }
    void count_refusal(const Refusal& refusal);
    void count_dry_runs(const Verdict& verdict);

    [[nodiscard]] VerdictCounts verdicts_so_far() const;

    // Reports counts only for the rules that are in force now.
    [[nodiscard]] MilterStatus status(const Limiter& limiter, Bytes max_queue_size) const;

private:
    void count_stopped(const Verdict& verdict, const char* how);

    std::atomic<std::uint64_t> accepted_ = 0;
    std::atomic<std::uint64_t> known_ = 0;
    std::atomic<std::uint64_t> strangers_ = 0;
    std::array<std::atomic<std::uint64_t>, decision_time_bounds.size() + 1> decisions_{};
    std::atomic<std::chrono::nanoseconds::rep> decision_time_ = 0;
    mutable std::mutex mutex_;
    MilterStatus counted_;  // all the counts that are not atomics
};

}  // namespace mailweir
