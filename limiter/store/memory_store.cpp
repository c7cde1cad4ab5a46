#include "limiter/store/memory_store.hpp"

#include <algorithm>

#include "common/base/random.hpp"
#include "limiter/store/allot.hpp"
#include "limiter/store/value_window.hpp"

namespace mailweir {
namespace {

void set_backlog_flag(Counter& counter, const Shortfall& shortfall, const StoreRequest& request, TimePoint now) {
    const TimePoint arrived = request.arrived.value_or(now);
    const TimePoint until = (request.queued ? now + shortfall.wait : now) + backlog_flag_grace;
    counter.newest_waiting = counter.flagged_until > now ? std::max(counter.newest_waiting, arrived) : arrived;
    // Mail that only waits behind a flag must not prolong it, or a steady trickle would keep a stale flag set for ever.
    if (shortfall.metric) counter.flagged_until = std::max(counter.flagged_until, until);
}

// Returns whether there was anything to charge.
bool charge_to(Window& window, const Claim& claim, const StoreOutcome::OfClaim& outcome, TimePoint now) {
    if (!outcome.values.empty())
        add_values(window, claim.date_of_charge(now), outcome.values);
    else if (outcome.cost != Amounts{})
        window.add(claim.date_of_charge(now), claim.window.precision, outcome.cost);
    else
        return false;
    return true;
}

}  // namespace

MemoryStore::MemoryStore(Clock clock, std::size_t max_keys, bool is_copy_of_redis)
    : clock_(std::move(clock)),
      is_copy_of_redis_(is_copy_of_redis),
      shard_capacity_(std::max<std::size_t>(max_keys / shard_count, 1)),
      scatter_(hash64(random_token(16)) | 1U) {
    if (is_copy_of_redis) std::ranges::for_each(correspondents_, &CorrespondentTable::hash_as_redis);
}

CounterTable& MemoryStore::shard_of(const Counter& counter) {
    static_assert(shard_count == 1U << 8U);
    return shards_.at(counter.hash * scatter_ >> 56U);
}

CorrespondentTable& MemoryStore::shard_of(const std::string& owner) {
    return correspondents_.at(hash64(owner) * scatter_ >> 56U);
}

std::vector<bool> MemoryStore::known_groups(const StoreRequest& request, TimePoint now) {
    std::vector<bool> known;
    if (request.owner.empty()) return known;
    const CorrespondentTable& table = shard_of(request.owner);
    for (const ClaimGroup& group : request.groups)
        known.push_back(table.knows(request.owner, group.address, request.memory.memory, now));
    return known;
}

bool MemoryStore::load(const CounterId& id, Counter& counter) {
    counter.name.resize(id.rule.size() + 1 + id.key.size());
    char* const space = std::ranges::copy(id.rule, counter.name.data()).out;
    *space = ' ';  // A rule's name has none.
    std::ranges::copy(id.key, space + 1);
    counter.hash = hash64(counter.name);
    return shard_of(counter).load(counter);
}

bool MemoryStore::load_window(const CounterId& id, const WindowShape& shape, TimePoint now, Counter& counter) {
    const bool is_reshaped = load(id, counter) && counter.period != shape.stored_period();
    if (is_reshaped && !shape.continues(counter.period)) counter.window = {};
    counter.period = shape.stored_period();
    counter.window.forget_until(now - counter.period);
    return is_reshaped;
}

void MemoryStore::store(const Counter& counter, TimePoint now) {
    CounterTable& shard = shard_of(counter);
    shard.store(counter);
    if (shard.size() > shard_capacity_) evictions_ += shard.evict_lightest(now);
}

TimePoint MemoryStore::oldest_waiting_for(const Counter& counter, TimePoint now) {
    if (counter.flagged_until <= now) oldest_waiting_.erase(counter.name);
    const auto found = oldest_waiting_.find(counter.name);
    return found == oldest_waiting_.end() ? TimePoint() : found->second;
}

void MemoryStore::set_backlog_flags(const StoreRequest& request, const StoreOutcome& outcome,
                                    SmallVector<bool>& changed) {
    for (std::size_t group = 0; group < request.groups.size(); ++group) {
        if (!is_only_paced(request, outcome, group)) continue;
        for (const std::size_t i : outcome.groups[group].blockers) {
            const Shortfall shortfall = outcome.claims[i].shortfall.value_or(Shortfall{});
            set_backlog_flag(at_work_[i], shortfall, request, outcome.now);
            changed[i] = true;
            if (!request.claims[i].is_distinct || !shortfall.metric) continue;
            TimePoint& oldest = oldest_waiting_[at_work_[i].name];
            if (request.queued || oldest == TimePoint()) oldest = request.arrived.value_or(outcome.now);
        }
    }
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
        changed[i] = load_window(claim.counter, claim.window, now, counter);
        views.push_back({&counter.window, counter.flagged_until > now,
                         claim.is_distinct ? oldest_waiting_for(counter, now) : TimePoint()});
    }
    StoreOutcome outcome = allot(request, {views.data(), views.size()}, known_groups(request, now), now);
    if (request.learns) learn(contacts_of(request, outcome), now);

    for (std::size_t i = 0; request.charge && i < claims; ++i) {
        const Claim& claim = request.claims[i];
        if (charge_to(at_work_[i].window, claim, outcome.claims[i], now)) changed[i] = true;
        // The oldest mail has got its room, and no value need yield until the next is found to lack any.
        if (claim.is_distinct && claim.has_turn && outcome.claims[i].cost.recipients > 0)
            oldest_waiting_.erase(at_work_[i].name);
    }
    if (request.arrived) set_backlog_flags(request, outcome, changed);
    for (std::size_t i = 0; i < claims; ++i)
        if (changed[i]) store(at_work_[i], now);
    return outcome;
}

CounterReadings MemoryStore::read(const std::vector<CounterQuery>& queries) {
    const std::scoped_lock lock(mutex_);
    CounterReadings readings{.now = clock_()};
    readings.counters.reserve(queries.size());
    Counter counter;
    for (const auto& [id, shape, value_limit, lists_values] : queries) {
        load_window(id, shape, readings.now, counter);
        auto& reading = readings.counters.emplace_back();
        reading.flagged = counter.flagged_until > readings.now;
        if (value_limit == 0 || lists_values) reading.window = counter.window;
        if (value_limit == 0) continue;
        reading.values = counter.window.used().recipients;
        if (const auto obstacle = counter.window.obstacle_to(Metric::recipients, value_limit))
            reading.room_at = shape.lapse_of(*obstacle);
    }
    return readings;
}

void MemoryStore::record(const StoreRequest& request, const StoreOutcome& outcome) {
    const std::scoped_lock lock(mutex_);
    Counter counter;
    for (std::size_t i = 0; i < request.claims.size(); ++i) {
        const Claim& claim = request.claims[i];
        load_window(claim.counter, claim.window, outcome.now, counter);
        if (charge_to(counter.window, claim, outcome.claims[i], outcome.now)) store(counter, outcome.now);
    }
    learn(contacts_of(request, outcome), outcome.now);
}

void MemoryStore::set_window(const CounterId& id, const WindowShape& shape, Window window) {
    const std::scoped_lock lock(mutex_);
    Counter counter;
    load_window(id, shape, clock_(), counter);
    counter.window = std::move(window);
    store(counter, clock_());
}

void MemoryStore::refund(const std::vector<Charge>& charges) {
    const std::scoped_lock lock(mutex_);
    Counter counter;
    for (const Charge& charge : charges) {
        if (!load(charge.counter, counter)) continue;
        if (charge.values.empty())
            counter.window.remove(charge.at, charge.precision, charge.amounts);
        else
            remove_values(counter.window, charge.at, charge.values);
        store(counter, clock_());
    }
}

void MemoryStore::raise(const std::vector<PastCharge>& peaks) {
    const std::scoped_lock lock(mutex_);
    const TimePoint now = clock_();
    Counter counter;
    for (const auto& [peak, period] : peaks) {
        load_window(peak.counter, {period, peak.precision}, now, counter);
        counter.window.raise(peak.at, peak.precision, peak.amounts);
        store(counter, now);
    }
}

void MemoryStore::renew_backlog_flags(const std::vector<CounterId>& counters) {
    const std::scoped_lock lock(mutex_);
    const TimePoint now = clock_();
    Counter counter;
    for (const CounterId& id : counters) {
        load(id, counter);
        if (counter.flagged_until <= now) oldest_waiting_.erase(counter.name);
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

void MemoryStore::learn(const OwnerContacts& learnt) {
    const std::scoped_lock lock(mutex_);
    learn(learnt, clock_());
}

void MemoryStore::learn(const OwnerContacts& learnt, TimePoint now) {
    if (learnt.contacts.empty()) return;
    CorrespondentTable& shard = shard_of(learnt.owner);
    shard.learn(learnt, now);
    if (shard.size() > shard_capacity_) evictions_ += shard.evict_smallest();
}

std::uint64_t MemoryStore::forget(const CorrespondentFilter& gained) {
    const std::scoped_lock lock(mutex_);
    return shard_of(gained.owner).forget(gained, clock_());
}

CorrespondentCount MemoryStore::count_correspondents(const CorrespondentFilter& gained, Duration memory) {
    const std::scoped_lock lock(mutex_);
    return shard_of(gained.owner).count(gained, memory, clock_());
}

OwnerPage MemoryStore::scan_owners(std::uint64_t cursor) {
    const std::scoped_lock lock(mutex_);
    return {correspondents_.at(cursor).owners(), (cursor + 1) % shard_count};
}

std::vector<OwnerRecord> MemoryStore::owner_records(std::size_t shard) const {
    const std::scoped_lock lock(mutex_);
    return correspondents_.at(shard).records(clock_());
}

void MemoryStore::adopt(OwnerRecord record, TimePoint as_of) {
    const std::scoped_lock lock(mutex_);
    CorrespondentTable& shard = shard_of(record.owner);
    shard.adopt(std::move(record), as_of);
    if (shard.size() > shard_capacity_) evictions_ += shard.evict_smallest();
}

std::vector<PastCharge> MemoryStore::charges_of_the_past(std::size_t shard) {
    std::vector<PastCharge> charges;
    Counter counter;
    for (const CounterId& id : scan(shard).counters) {
        const std::scoped_lock lock(mutex_);
        if (!id.is_of_the_past() || !load(id, counter)) continue;
        for (const auto& [at, amounts] : counter.window.slots())
            charges.push_back({{id, at, std::chrono::seconds(1), amounts}, counter.period});
    }
    return charges;
}

void MemoryStore::forget_idle(std::size_t shard) {
    const std::scoped_lock lock(mutex_);
    shards_.at(shard).forget_idle(clock_());
    correspondents_.at(shard).forget_idle(clock_());
    if (shard != 0) return;
    std::erase_if(oldest_waiting_, [this](const auto& named) {
        Counter counter{named.first, hash64(named.first)};
        return !shard_of(counter).load(counter) || counter.flagged_until <= clock_();
    });
}

void MemoryStore::shift(Duration step, const std::function<void()>& set_clock) {
    const std::scoped_lock lock(mutex_);
    set_clock();
    const TimePoint now = clock_();
    for (CorrespondentTable& shard : correspondents_) shard.shift(step, now);
    for (auto& [name, oldest] : oldest_waiting_) oldest += step;
    Counter counter;
    for (CounterTable& shard : shards_) {
        const std::string records = shard.take_records(false);
        for (Unpacker in{records}; !in.rest.empty(); shard.store(counter)) {
            counter.unpack(in.text());
            if (!WindowShape::has_boundary(counter.period))
                counter.window.redate([&](TimePoint last) { return std::min(last + step, now); });
            else if (counter.window.last_charge() > now)  // it is for a period that has not begun
                counter.window = {};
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

std::string MemoryStore::copy(Part part, std::size_t shard, bool changed_only) {
    const std::scoped_lock lock(mutex_);
    return part == Part::counters ? shards_.at(shard).take_records(changed_only)
                                  : correspondents_.at(shard).take_records(changed_only);
}

void MemoryStore::restore(Part part, std::string_view copied) {
    const std::scoped_lock lock(mutex_);
    const TimePoint now = clock_();
    for (Unpacker in{copied}; !in.rest.empty();) {
        Unpacker record{in.text()};
        if (part == Part::counters) {
            restore_counter(record.rest, now);
        } else {
            const std::string owner(record.text());
            shard_of(owner).restore(owner, record.rest);
        }
    }
}

void MemoryStore::restore_counter(std::string_view record, TimePoint now) {
    Counter counter;
    counter.unpack(record);
    // No charge may lie in the future, though the clock may have been set back since. This also reads every slot, so
    // that a damaged one throws now and not while mail is judged.
    counter.window.redate([&](TimePoint last) { return std::min(last, now); });
    // Nobody could renew a backlog flag while the milter was down, but its mail still waits.
    if (counter.flagged_until != TimePoint())
        counter.flagged_until = std::max(counter.flagged_until, now + backlog_flag_grace);
    store(counter, now);
}

}  // namespace mailweir
