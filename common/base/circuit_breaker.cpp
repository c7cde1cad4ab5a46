#include "common/base/circuit_breaker.hpp"

#include <algorithm>

namespace mailweir {

Duration BackOff::after(std::uint32_t failures) const {
    Duration wait = first;
    for (std::uint32_t i = 1; i < failures && wait < longest; ++i) wait *= 2;
    return std::min(wait, longest);
}

Availability CircuitBreaker::availability() const {
    const std::scoped_lock lock(mutex_);
    return availability_;
}

TimePoint CircuitBreaker::next_try() const {
    const std::scoped_lock lock(mutex_);
    return next_try_;
}

bool CircuitBreaker::may_try(TimePoint now) const {
    const std::scoped_lock lock(mutex_);
    return now >= next_try_ || now < last_failure_;
}

void CircuitBreaker::succeeded(TimePoint now) {
    record("", now);
}

void CircuitBreaker::failed(std::string trouble, TimePoint now) {
    record(trouble.empty() ? "it has failed" : std::move(trouble), now);
}

bool CircuitBreaker::probe(const std::function<void()>& work, const Clock& clock) {
    try {
        work();
    } catch (const std::exception& error) {
        failed(error.what(), clock());
        return false;
    }
    succeeded(clock());
    return true;
}

void CircuitBreaker::try_now() {
    const std::scoped_lock lock(mutex_);
    next_try_ = {};
}

void CircuitBreaker::reset_back_off() {
    const std::scoped_lock lock(mutex_);
    next_try_ = {};
    failures_ = 0;
}

void CircuitBreaker::forget() {
    const std::scoped_lock lock(mutex_);
    state_ = State::untried;
    availability_ = {};
    next_try_ = {};
    failures_ = 0;
}

void CircuitBreaker::record(std::string trouble, TimePoint now) {
    const std::scoped_lock lock(mutex_);
    const State after = trouble.empty() ? State::up : State::down;
    const State before = state_.exchange(after);
    availability_.trouble = std::move(trouble);
    if (after == State::down) {
        last_failure_ = now;
        next_try_ = now + back_off_.after(++failures_);
    } else {
        failures_ = 0;
        next_try_ = {};
    }
    if (after == before) return;
    availability_.since = now;
    if (after == State::down) availability_.last_drop = now;
    // That a dependency works at the first try is no news.
    if (on_change_ && (after == State::down || before == State::down)) on_change_(availability_);
}

}  // namespace mailweir
