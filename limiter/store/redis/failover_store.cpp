#include "limiter/store/redis/failover_store.hpp"

#include <boost/describe/enum_to_string.hpp>

namespace mailweir {

StoreOutcome FailoverStore::apply(const StoreRequest& request) {
    if (request.claims.empty()) return local_.apply(request);
    StoreOutcome outcome;
    if (request.may_guess && breaker_.is_up() && !was_full(request)) {
        outcome = local_.apply(request);
        if (!outcome.refused) return outcome;
    }
    if (!try_redis([&] { outcome = redis_.apply(request); })) return apply_locally(request);
    if (request.charge) local_.record(request, outcome);
    note_full_counters(request, outcome);
    return outcome;
}

bool FailoverStore::was_full(const StoreRequest& request) const {
    const std::scoped_lock lock(mutex_);
    return std::ranges::any_of(request.claims,
                               [&](const Claim& claim) { return full_counters_.contains(claim.counter); });
}

void FailoverStore::note_full_counters(const StoreRequest& request, const StoreOutcome& outcome) {
    constexpr std::size_t max_noted = 10'000;
    const std::scoped_lock lock(mutex_);
    if (full_counters_.size() > max_noted) full_counters_.clear();
    for (std::size_t i = 0; i < request.claims.size(); ++i) {
        const Claim& claim = request.claims[i];
        if (claim.role != Claim::Role::refusing || claim.dry_run) continue;
        if (outcome.claims[i].shortfall)
            full_counters_.insert(claim.counter);
        else
            full_counters_.erase(claim.counter);
    }
}

StoreOutcome FailoverStore::apply_locally(StoreRequest request) {
    const auto could_stop = [](const Claim& claim) { return !claim.dry_run && claim.role != Claim::Role::tally; };
    if (policy_ != OnFailure::local && std::ranges::any_of(request.claims, could_stop)) {
        if (policy_ == OnFailure::tempfail || request.queued) throw StoreUnavailable();
        for (Claim& claim : request.claims) {
            claim.limits = no_limits;
            claim.has_turn = true;
        }
    }
    StoreOutcome outcome = local_.apply(request);

    constexpr std::size_t max_owed = 100'000;  // a flood of keys must not fill the memory
    const std::scoped_lock lock(mutex_);
    for (std::size_t i = 0; request.charge && i < request.claims.size(); ++i) {
        if (outcome.claims[i].cost == Amounts{}) continue;
        const Claim& claim = request.claims[i];
        if (owed_.size() >= max_owed && !owed_.contains(claim.counter)) continue;
        Owed& owed = owed_[claim.counter];
        owed.period = claim.period;
        owed.precision = claim.precision;
        owed.window.add(outcome.now, claim.precision, outcome.claims[i].cost);
    }
    return outcome;
}

void FailoverStore::refund(const std::vector<Charge>& charges) {
    local_.refund(charges);
    if (try_redis([&] { redis_.refund(charges); })) return;
    const std::scoped_lock lock(mutex_);
    for (const Charge& charge : charges)
        if (const auto owed = owed_.find(charge.counter); owed != owed_.end())
            owed->second.window.remove(charge.at, charge.precision, charge.amounts);
}

void FailoverStore::renew_backlog_flags(const std::vector<CounterId>& counters) {
    if (!try_redis([&] { redis_.renew_backlog_flags(counters); })) local_.renew_backlog_flags(counters);
}

void FailoverStore::clear_backlog_flags(const std::vector<DrainedCounter>& ends) {
    local_.clear_backlog_flags(ends);
    try_redis([&] { redis_.clear_backlog_flags(ends); });
}

void FailoverStore::reset(const std::vector<CounterId>& counters) {
    if (!try_redis([&] { redis_.reset(counters); })) throw StoreUnavailable();
    local_.reset(counters);
}

CounterPage FailoverStore::scan(std::uint64_t cursor) {
    CounterPage page;
    if (!try_redis([&] { page = redis_.scan(cursor); })) throw StoreUnavailable();
    return page;
}

void FailoverStore::probe() {
    try {
        redis_.probe();
        hand_over_owed();
        breaker_.succeeded(system_now());
        hand_over_owed();  // what was admitted while the first batches were sent
    } catch (const RedisError& error) {
        breaker_.failed(error.what(), system_now());
        forget_lapsed_owed();
    }
}

bool FailoverStore::try_redis(const std::function<void()>& work) {
    if (!breaker_.is_up()) return false;
    try {
        work();
        return true;
    } catch (const RedisError& error) {
        breaker_.failed(error.what(), system_now());
        return false;
    }
}

void FailoverStore::log_change(const Availability& redis) const {
    if (redis.is_up())
        log_.info("store_up", {{"down", format_duration(redis.since - redis.last_drop.value_or(redis.since))}});
    else
        log_.warning("store_down",
                     {{"reason", redis.trouble}, {"on_failure", boost::describe::enum_to_string(policy_, "")}});
}

// A batch that fails is dropped, since Redis may have taken it.
void FailoverStore::hand_over_owed() {
    constexpr std::size_t batch_size = 200;
    for (bool more = true; more;) {
        std::vector<PastCharge> batch;
        std::unique_lock lock(mutex_);
        for (; !owed_.empty() && batch.size() < batch_size; owed_.erase(owed_.begin())) {
            const auto& [counter, owed] = *owed_.begin();
            for (const auto& [last, amounts] : owed.window.slots())
                batch.push_back({{counter, last, owed.precision, amounts}, owed.period});
        }
        more = !owed_.empty();
        lock.unlock();
        redis_.add(batch);
    }
}

// Drops charges that have left their window, a few at each call, so that a long outage does not fill the memory.
void FailoverStore::forget_lapsed_owed() {
    constexpr int at_a_time = 5000;
    const TimePoint now = system_now() + redis_.clock_lead();
    const std::scoped_lock lock(mutex_);
    auto next = owed_.lower_bound(swept_until_);
    for (int i = 0; i < at_a_time && next != owed_.end(); ++i) {
        next->second.window.forget_until(now - next->second.period);
        next = next->second.window.empty() ? owed_.erase(next) : std::next(next);
    }
    swept_until_ = next == owed_.end() ? CounterId() : next->first;
}

}  // namespace mailweir
