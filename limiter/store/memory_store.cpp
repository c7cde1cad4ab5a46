#include "limiter/store/memory_store.hpp"

#include <algorithm>

#include "common/base/random.hpp"
#include "limiter/store/allot.hpp"

namespace mailweir {
namespace {

void set_backlog_flag(Counter& counter, const Shortfall& shortfall, const StoreRequest& request, TimePoint now) {
    const TimePoint arrived = request.arrived.value_or(now);
    const TimePoint until = (request.queued ? now + shortfall.wait : now) + backlog_flag_grace;
    counter.newest_waiting = counter.flagged_until > now ? std::max(counter.newest_waiting, arrived) : arrived;
    // Mail that only waits behind a flag must not prolong it, or a steady trickle would keep a stale flag set for ever.
    if (shortfall.metric) counter.flagged_until = std::max(counter.flagged_until, until);
}

}  // namespace

MemoryStore::MemoryStore(Clock clock, std::size_t max_keys)
    : clock_(std::move(clock)),
      shard_capacity_(std::max<std::size_t>(max_keys / shard_count, 1)),
      scatter_(hash64(random_token(16)) | 1U) {}

CounterTable& MemoryStore::shard_of(const Counter& counter) {
    static_assert(shard_count == 1U << 8U);
    return shards_.at(counter.hash * scatter_ >> 56U);
}

bool MemoryStore::load(const CounterId& id, Counter& counter) {
    counter.name.resize(id.rule.size() + 1 + id.key.size());
    char* const space = std::ranges::copy(id.rule, counter.name.data()).out;
    *space = ' ';  // A rule's name has none.
    std::ranges::copy(id.key, space + 1);
    counter.hash = hash64(counter.name);
    return shard_of(counter).load(counter);
}

void MemoryStore::store(const Counter& counter, TimePoint now) {
    CounterTable& shard = shard_of(counter);
    shard.store(counter);
    if (shard.size() > shard_capacity_) evictions_ += shard.evict_lightest(now);
}

StoreOutcome MemoryStore::apply(const StoreRequest& request) {
    const std::size_t claims = request.claims.size();
    SmallVector<CounterView> views;
    SmallVector<bool> changed(claims);

    const std::scoped_lock lock(mutex_);
    const TimePoint now = clock_();
    at_work_.resize(std::max(at_work_.size(), claims));
    for (std::size_t i = 0; i < claims; ++i) {
        Counter& counter = at_work_[i];
        const Claim& claim = request.claims[i];
        changed[i] = load(claim.counter, counter) && counter.period != claim.period;
        counter.period = claim.period;
        counter.window.forget_until(now - claim.period);
        views.push_back({&counter.window, counter.flagged_until > now});
    }
    StoreOutcome outcome = allot(request, {views.data(), views.size()}, now);

    for (std::size_t i = 0; request.charge && i < claims; ++i) {
        if (outcome.claims[i].cost == Amounts{}) continue;
        at_work_[i].window.add(now, request.claims[i].precision, outcome.claims[i].cost);
        changed[i] = true;
    }
    for (std::size_t group = 0; request.arrived && group < request.groups.size(); ++group) {
        if (!is_only_paced(request, outcome, group)) continue;
        for (const std::size_t i : outcome.groups[group].blockers) {
            set_backlog_flag(at_work_[i], outcome.claims[i].shortfall.value_or(Shortfall{}), request, now);
            changed[i] = true;
        }
    }
    for (std::size_t i = 0; i < claims; ++i)
        if (changed[i]) store(at_work_[i], now);
    return outcome;
}

void MemoryStore::record(const StoreRequest& request, const StoreOutcome& outcome) {
    const std::scoped_lock lock(mutex_);
    Counter counter;
    for (std::size_t i = 0; i < request.claims.size(); ++i) {
        if (outcome.claims[i].cost == Amounts{}) continue;
        const Claim& claim = request.claims[i];
        load(claim.counter, counter);
        counter.period = claim.period;
        counter.window.forget_until(outcome.now - claim.period);
        counter.window.add(outcome.now, claim.precision, outcome.claims[i].cost);
        store(counter, outcome.now);
    }
}

void MemoryStore::refund(const std::vector<Charge>& charges) {
    const std::scoped_lock lock(mutex_);
    Counter counter;
    for (const Charge& charge : charges) {
        if (!load(charge.counter, counter)) continue;
        counter.window.remove(charge.at, charge.precision, charge.amounts);
        store(counter, clock_());
    }
}

void MemoryStore::renew_backlog_flags(const std::vector<CounterId>& counters) {
    const std::scoped_lock lock(mutex_);
    const TimePoint now = clock_();
    Counter counter;
    for (const CounterId& id : counters) {
        load(id, counter);
        counter.flagged_until = std::max(counter.flagged_until, now + backlog_flag_grace);
        store(counter, now);
    }
}

void MemoryStore::clear_backlog_flags(const std::vector<DrainedCounter>& ends) {
    const std::scoped_lock lock(mutex_);
    const TimePoint now = clock_();
    Counter counter;
    for (const DrainedCounter& end : ends) {
        if (!load(end.counter, counter)) continue;
        counter.flagged_until = std::min(counter.flagged_until, now + backlog_flag_grace);
        if (counter.newest_waiting <= end.newest) counter.flagged_until = counter.newest_waiting = {};
        store(counter, now);
    }
}

void MemoryStore::reset(const std::vector<CounterId>& counters) {
    const std::scoped_lock lock(mutex_);
    Counter counter;
    for (const CounterId& id : counters) {
        if (!load(id, counter)) continue;
        counter.window = {};
        store(counter, clock_());
    }
}

CounterPage MemoryStore::scan(std::uint64_t cursor) {
    const std::scoped_lock lock(mutex_);
    CounterPage page{.next = (cursor + 1) % shard_count};
    for (const std::string& name : shards_.at(cursor).names())
        page.counters.push_back({name.substr(0, name.find(' ')), name.substr(name.find(' ') + 1)});
    return page;
}

void MemoryStore::forget_idle(std::size_t shard) {
    const std::scoped_lock lock(mutex_);
    shards_.at(shard).forget_idle(clock_());
}

void MemoryStore::shift(Duration step, const std::function<void()>& set_clock) {
    const std::scoped_lock lock(mutex_);
    set_clock();
    Counter counter;
    for (CounterTable& shard : shards_) {
        const std::string records = shard.take_records(false);
        for (Unpacker in{records}; !in.rest.empty(); shard.store(counter)) {
            counter.unpack(in.text());
            counter.window.redate([&](TimePoint last) { return last + step; });
            if (counter.flagged_until != TimePoint()) counter.flagged_until += step;
        }
    }
}

std::size_t MemoryStore::size() const {
    const std::scoped_lock lock(mutex_);
    std::size_t total = 0;
    for (const CounterTable& shard : shards_) total += shard.size();
    return total;
}

std::size_t MemoryStore::take_evictions() {
    const std::scoped_lock lock(mutex_);
    return std::exchange(evictions_, 0);
}

std::string MemoryStore::copy(std::size_t shard, bool changed_only) {
    const std::scoped_lock lock(mutex_);
    return shards_.at(shard).take_records(changed_only);
}

void MemoryStore::restore(std::string_view copied) {
    const std::scoped_lock lock(mutex_);
    const TimePoint now = clock_();
    Counter counter;
    for (Unpacker in{copied}; !in.rest.empty();) {
        counter.unpack(in.text());
        // No charge may lie in the future, though the clock may have been set back since. This also reads every slot,
        // so that a damaged one throws now and not while mail is judged.
        counter.window.redate([&](TimePoint last) { return std::min(last, now); });
        // Nobody could renew a backlog flag while the milter was down, but its mail still waits.
        if (counter.flagged_until != TimePoint())
            counter.flagged_until = std::max(counter.flagged_until, now + backlog_flag_grace);
        store(counter, now);
    }
}

}  // namespace mailweir
