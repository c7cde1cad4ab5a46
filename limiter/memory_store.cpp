#include "limiter/memory_store.hpp"

#include <algorithm>

#include "common/hash.hpp"
#include "limiter/allot.hpp"

namespace mailweir {
namespace {

// A rule's name has no space.
std::string counter_name(const CounterId& counter) {
    return counter.rule + ' ' + counter.key;
}

void leave_mark(MemoryStore::Counter& counter, const Shortfall& shortfall, const StoreRequest& request, TimePoint now) {
    const TimePoint arrived = request.arrived.value_or(now);
    const TimePoint until = (request.queued ? now + shortfall.wait : now) + mark_grace;
    counter.newest_waiting = counter.marked_until > now ? std::max(counter.newest_waiting, arrived) : arrived;
    // Mail that only queues behind a mark must not prolong it, or a steady trickle would keep a stale one for ever.
    if (shortfall.metric) counter.marked_until = std::max(counter.marked_until, until);
}

}  // namespace

MemoryStore::Shard& MemoryStore::shard_of(const std::string& name) {
    return shards_.at(hash64(name) % shard_count);
}

MemoryStore::Counter* MemoryStore::find(const std::string& name) {
    auto& counters = shard_of(name).counters;
    const auto found = counters.find(name);
    return found == counters.end() ? nullptr : &found->second;
}

MemoryStore::Counter& MemoryStore::change(const std::string& name) {
    Shard& shard = shard_of(name);
    Counter& counter = shard.counters[name];
    shard.changed = counter.changed = true;
    return counter;
}

StoreOutcome MemoryStore::apply(const StoreRequest& request) {
    const Window empty;
    std::vector<CounterView> views(request.claims.size(), {&empty});
    std::vector<std::string> names(request.claims.size());
    std::ranges::transform(request.claims, names.begin(), counter_name, &Claim::counter);

    const std::scoped_lock lock(mutex_);
    const TimePoint now = clock_();
    for (std::size_t i = 0; i < names.size(); ++i) {
        if (Counter* counter = find(names[i])) {
            counter->period = request.claims[i].period;
            counter->window.forget_until(now - counter->period);
            views[i] = {&counter->window, counter->marked_until > now};
        }
    }
    StoreOutcome outcome = allot(request, views, now);

    if (request.charge) charge(request, outcome);
    for (std::size_t group = 0; request.arrived && group < request.groups.size(); ++group)
        if (waits_in_line(request, outcome, group))
            for (const std::size_t i : outcome.groups[group].blockers)
                leave_mark(change(names[i]), outcome.claims[i].shortfall.value_or(Shortfall{}), request, now);
    return outcome;
}

void MemoryStore::record(const StoreRequest& request, const StoreOutcome& outcome) {
    const std::scoped_lock lock(mutex_);
    charge(request, outcome);
}

void MemoryStore::charge(const StoreRequest& request, const StoreOutcome& outcome) {
    for (std::size_t i = 0; i < request.claims.size(); ++i) {
        if (outcome.claims[i].cost == Amounts{}) continue;
        const Claim& claim = request.claims[i];
        Counter& counter = change(counter_name(claim.counter));
        counter.period = claim.period;
        counter.window.forget_until(outcome.now - claim.period);
        counter.window.add(outcome.now, claim.precision, outcome.claims[i].cost);
    }
}

void MemoryStore::refund(const std::vector<Charge>& charges) {
    const std::scoped_lock lock(mutex_);
    for (const Charge& charge : charges)
        change(counter_name(charge.counter)).window.remove(charge.at, charge.precision, charge.amounts);
}

void MemoryStore::renew_marks(const std::vector<CounterId>& counters) {
    const std::scoped_lock lock(mutex_);
    const TimePoint until = clock_() + mark_grace;
    for (const CounterId& id : counters) {
        Counter& counter = change(counter_name(id));
        counter.marked_until = std::max(counter.marked_until, until);
    }
}

void MemoryStore::clear_marks(const std::vector<LineEnd>& ends) {
    const std::scoped_lock lock(mutex_);
    for (const LineEnd& end : ends) {
        Counter& counter = change(counter_name(end.counter));
        counter.marked_until = std::min(counter.marked_until, clock_() + mark_grace);
        if (counter.newest_waiting <= end.newest) counter.marked_until = counter.newest_waiting = {};
    }
}

void MemoryStore::reset(const std::vector<CounterId>& counters) {
    const std::scoped_lock lock(mutex_);
    for (const CounterId& counter : counters) change(counter_name(counter)).window = {};
}

CounterPage MemoryStore::scan(std::uint64_t cursor) {
    const std::scoped_lock lock(mutex_);
    CounterPage page{.next = (cursor + 1) % shard_count};
    for (const auto& [name, counter] : shards_.at(cursor).counters)
        page.counters.push_back({name.substr(0, name.find(' ')), name.substr(name.find(' ') + 1)});
    return page;
}

void MemoryStore::forget_idle(std::size_t shard) {
    const std::scoped_lock lock(mutex_);
    std::erase_if(shards_.at(shard).counters, [now = clock_()](const auto& named) {
        const Counter& counter = named.second;
        const auto& slots = counter.window.slots();
        return counter.marked_until <= now && (slots.empty() || slots.back().last + counter.period <= now);
    });
}

void MemoryStore::shift(Duration step, const std::function<void()>& set_clock) {
    const std::scoped_lock lock(mutex_);
    set_clock();
    for (Shard& shard : shards_) {
        for (auto& [name, counter] : shard.counters) {
            counter.window.shift(step);
            if (counter.marked_until != TimePoint()) counter.marked_until += step;
            shard.changed = counter.changed = true;
        }
    }
}

std::size_t MemoryStore::size() const {
    const std::scoped_lock lock(mutex_);
    std::size_t total = 0;
    for (const Shard& shard : shards_) total += shard.counters.size();
    return total;
}

std::vector<MemoryStore::NamedCounter> MemoryStore::copy(std::size_t shard, bool changed_only) {
    const std::scoped_lock lock(mutex_);
    std::vector<NamedCounter> copies;
    if (!std::exchange(shards_.at(shard).changed, false) && changed_only) return copies;
    for (auto& [name, counter] : shards_.at(shard).counters)
        if (std::exchange(counter.changed, false) || !changed_only) copies.emplace_back(name, counter);
    return copies;
}

void MemoryStore::restore(NamedCounter saved) {
    const std::scoped_lock lock(mutex_);
    auto& [name, counter] = saved;
    counter.window.cap_at(clock_());  // the clock may have been set back since
    // Nobody could renew a mark while the store was down, but its mail still waits.
    if (counter.marked_until != TimePoint())
        counter.marked_until = std::max(counter.marked_until, clock_() + mark_grace);
    shard_of(name).counters.insert_or_assign(name, std::move(counter));
}

}  // namespace mailweir
