// A CircuitBreaker tracks whether one dependency works: Redis, the object store, a relay, the webhook or the milter.
// After a failure its users stop calling the dependency, so that an outage costs one timeout and not one for each
// message. One of them tries it again when the back-off allows, and the first success lets the others resume.
//
// The breaker has no timer and reads no clock. Every method may be called from any thread.
#pragma once

#include <atomic>
#include <functional>
#include <mutex>

#include "common/base/availability.hpp"

namespace mailweir {

// The wait is `first` after one failure and doubles with each further one, up to `longest`.
struct BackOff {
    Duration first{};
    Duration longest{};

    [[nodiscard]] Duration after(std::uint32_t failures) const;
};

class CircuitBreaker {
public:
    // It is called, under the breaker's lock, when the dependency goes down and when it comes back.
    using Listener = std::function<void(const Availability&)>;

    explicit CircuitBreaker(Listener on_change = {}, BackOff back_off = {})
        : on_change_(std::move(on_change)), back_off_(back_off) {}

    // Both are false until the first success or failure. Neither takes a lock.
    [[nodiscard]] bool is_up() const { return state_ == State::up; }
    [[nodiscard]] bool is_down() const { return state_ == State::down; }
    [[nodiscard]] Availability availability() const;

    // When the back-off ends, or a time long past if there is none.
    [[nodiscard]] TimePoint next_try() const;
    // Whether the back-off has ended, or the clock has been set back to before it began.
    [[nodiscard]] bool may_try(TimePoint now) const;

    void succeeded(TimePoint now);
    void failed(std::string trouble, TimePoint now);
    // Does the work whatever the state, and takes any exception from it as a failure. Returns whether it succeeded.
    bool probe(const std::function<void()>& work, const Clock& clock);

    // Ends the current back-off.
    void try_now();
    // Also has the next back-off be the shortest, because the dependency's settings have changed.
    void reset_back_off();
    // Returns to the state before the first try, without telling the listener.
    void forget();

private:
    enum class State : std::uint8_t { untried, up, down };

    void record(std::string trouble, TimePoint now);

    Listener on_change_;
    BackOff back_off_;
    std::atomic<State> state_ = State::untried;
    mutable std::mutex mutex_;
    Availability availability_;
    std::uint32_t failures_ = 0;
    TimePoint last_failure_;
    TimePoint next_try_;
};

}  // namespace mailweir
