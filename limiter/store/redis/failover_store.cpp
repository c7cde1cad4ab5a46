#include "limiter/store/redis/failover_store.hpp"

#include <sysexits.h>

#include <boost/describe/enum_to_string.hpp>

#include "common/base/failure.hpp"
#include "common/base/losses.hpp"
#include "limiter/store/allot.hpp"
#include "limiter/store/value_window.hpp"

namespace mailweir {
namespace {

// While Redis is full, only releases and questions that stop no mail still go to it. New mail follows `on_failure`.
bool is_for_a_full_redis(const StoreRequest& request) {
    return request.queued || (!request.charge && std::ranges::none_of(request.claims, &Claim::may_stop_mail));
}

bool could_be_stopped(const StoreRequest& request) {
    const auto stops_some = [](const ClaimGroup& group) {
        return group.held_for != nobody || group.refused_for != nobody;
    };
    return std::ranges::any_of(request.claims, &Claim::may_stop_mail) ||
           std::ranges::any_of(request.groups, stops_some);
}

// This node alone may take a correspondent for a stranger. That is reason enough to hold mail, but not to refuse it.
void lift_limits(StoreRequest& request) {
    for (Claim& claim : request.claims) {
        // Only its limit bounds the memory that a distinct claim takes, so it is run as if its rule were a dry run.
        if (claim.is_distinct)
            claim.dry_run = true;
        else
            claim.limits = no_limits;
        claim.has_turn = true;
    }
    for (ClaimGroup& group : request.groups) group.refused_for = nobody;
}

}  // namespace

StoreOutcome FailoverStore::apply(const StoreRequest& request) {
    if (request.claims.empty() && request.owner.empty()) return local_.apply(request);
    StoreOutcome outcome;
    if (request.may_guess && breaker_.is_up() && !was_full(request)) {
        outcome = local_.apply(request);
        if (!outcome.refused) return outcome;
    }
    // Redis runs one script at a time, so many large ones at once would make each other, and all mail, miss the
    // timeout.
    constexpr std::size_t most_groups_of_small_request = 50;
    std::unique_lock turn(large_request_mutex_, std::defer_lock);
    if (request.groups.size() > most_groups_of_small_request) turn.lock();
    const auto ask_redis = [&] { outcome = apply_in_redis(request); };
    if ((is_full() && !is_for_a_full_redis(request)) || !try_redis(ask_redis)) return apply_locally(request);
    if (request.charge) local_.record(request, outcome);
    note_full_counters(request, outcome);
    return outcome;
}

CounterReadings FailoverStore::read(const std::vector<CounterQuery>& queries) {
    CounterReadings readings;
    const auto ask_redis = [&] {
        if (is_full()) hand_over_owed(queries);
        const auto ask = [&](Generation& from) { readings = redis_.read(queries, from); };
        const bool may_lack_data = copy_.doubts(ask);  // a Redis that is only full has lost none
        readings.in_doubt = may_lack_data && copy_.is_needed();
    };
    if (!queries.empty() && try_redis(ask_redis)) return readings;
    readings = local_.read(queries);
    readings.in_doubt = !queries.empty();
    return readings;
}

StoreOutcome FailoverStore::apply_in_redis(const StoreRequest& request) {
    if (is_full()) hand_over_owed(request.claims);
    StoreOutcome outcome;
    bool may_lack_data = copy_.is_in_doubt();
    // A plain charge need not check the generation, since a loss of data can only give it more room.
    if (!copy_.is_needed() || (request.charge && request.owner.empty()))
        outcome = redis_.apply(request);
    else
        may_lack_data = copy_.doubts([&](Generation& from) { outcome = redis_.apply(request, &from); });
    outcome.in_doubt = may_lack_data || !breaker_.is_up();
    if (outcome.in_doubt) provisional_.note(request, outcome);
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
    if (policy_ != OnFailure::local && could_be_stopped(request)) {
        if (policy_ == OnFailure::tempfail || request.queued) throw StoreUnavailable();
        lift_limits(request);
    }
    StoreOutcome outcome = local_.apply(request);
    outcome.in_doubt = true;
    provisional_.note(request, outcome);
    owe(contacts_of(request, outcome));

    constexpr std::size_t max_owed = 100'000;  // a flood of keys must not fill the memory
    const std::scoped_lock lock(mutex_);
    for (std::size_t i = 0; request.charge && i < request.claims.size(); ++i) {
        if (outcome.claims[i].cost == Amounts{} && outcome.claims[i].values.empty()) continue;
        const Claim& claim = request.claims[i];
        if (owed_.size() >= max_owed && !owed_.contains(claim.counter)) {
            note_loss("some mail will not be counted in Redis", "too many keys have sent during its outage");
            continue;
        }
        Owed& owed = owed_[claim.counter];
        owed.period = claim.window.stored_period();
        owed.precision = claim.window.precision;
        owed.is_distinct = claim.is_distinct;
        if (claim.is_distinct)
            add_values(owed.window, claim.date_of_charge(outcome.now), outcome.claims[i].values);
        else
            owed.window.add(claim.date_of_charge(outcome.now), claim.window.precision, outcome.claims[i].cost);
    }
    return outcome;
}

void FailoverStore::refund(const std::vector<Charge>& charges) {
    provisional_.note_refunds(charges);
    local_.refund(charges);
    const std::vector<Charge> in_redis = cancel_owed(charges);
    bool asked = false;
    try_redis([&] {
        asked = true;
        redis_.refund(in_redis);
    });
    if (!asked) redis_.refund_later(in_redis);
}

void FailoverStore::raise(const std::vector<PastCharge>& peaks) {
    local_.raise(peaks);
    if (!is_full()) try_redis([&] { redis_.raise(peaks); });
}

// Takes the refunds off what Redis has yet to be told, and returns the rest of them.
std::vector<Charge> FailoverStore::cancel_owed(std::vector<Charge> refunds) {
    const std::scoped_lock lock(mutex_);
    for (Charge& refund : refunds) {
        const auto owed = owed_.find(refund.counter);
        if (owed == owed_.end()) continue;
        Window& window = owed->second.window;
        if (owed->second.is_distinct) {
            remove_values(window, refund.at, refund.values);  // to refund a value twice does no harm
            continue;
        }
        Amounts cancelled = window.used();
        window.remove(refund.at, refund.precision, refund.amounts);
        cancelled -= window.used();
        refund.amounts -= cancelled;
    }
    std::erase_if(refunds, [](const Charge& refund) { return refund.amounts == Amounts{} && refund.values.empty(); });
    return refunds;
}

void FailoverStore::renew_backlog_flags(const std::vector<CounterId>& counters) {
    // While Redis is full, new mail is judged here, and must not overtake either.
    if (!try_redis([&] { redis_.renew_backlog_flags(counters); }) || is_full()) local_.renew_backlog_flags(counters);
}

void FailoverStore::clear_backlog_flags(const std::vector<DrainedCounter>& ends) {
    local_.clear_backlog_flags(ends);
    try_redis([&] { redis_.clear_backlog_flags(ends); });
}

void FailoverStore::reset(const std::vector<CounterId>& counters) {
    if (!try_redis([&] { redis_.reset(counters); })) throw StoreUnavailable();
    local_.reset(counters);
    provisional_.note_reset(counters);
    const std::scoped_lock lock(mutex_);
    for (const CounterId& counter : counters) owed_.erase(counter);
}

void FailoverStore::list_from_redis(const std::function<void()>& work) {
    bool migrating = false;
    const auto ask_redis = [&] {
        try {
            work();
        } catch (const RedisMigrating&) {
            migrating = true;  // Mail is still counted, so this must not begin an outage.
        }
    };
    if (!try_redis(ask_redis)) throw StoreUnavailable();
    if (migrating) throw Failure(EX_TEMPFAIL, "the counters cannot be listed while the cluster moves their slot");
}

CounterPage FailoverStore::scan(std::uint64_t cursor) {
    CounterPage page;
    list_from_redis([&] { page = redis_.scan(cursor); });
    return page;
}

OwnerPage FailoverStore::scan_owners(std::uint64_t cursor) {
    OwnerPage page;
    list_from_redis([&] { page = redis_.scan_owners(cursor); });
    return page;
}

void FailoverStore::learn(const OwnerContacts& learnt) {
    local_.learn(learnt);
    if (is_full() || !try_redis([&] { redis_.learn(learnt); })) owe(learnt);
}

// An operator's command must do all or nothing. A message's new correspondents are forgotten wherever they can be.
std::uint64_t FailoverStore::forget(const CorrespondentFilter& gained) {
    std::uint64_t forgotten = 0;
    if (copy_.is_in_doubt() && !gained.among) throw StoreUnavailable();  // a refill could bring them back
    if (!try_redis([&] { forgotten = redis_.forget(gained); }) && !gained.among) throw StoreUnavailable();
    local_.forget(gained);
    const std::scoped_lock lock(mutex_);
    if (const auto owed = unsent_contacts_.find(gained.owner); owed != unsent_contacts_.end())
        owed_contacts_ -= std::erase_if(owed->second.contacts, [&](const Contact& contact) {
            return contact.at >= gained.since &&
                   (!gained.among || std::ranges::count(*gained.among, contact.address) > 0);
        });
    return forgotten;
}

CorrespondentCount FailoverStore::count_correspondents(const CorrespondentFilter& gained, Duration memory) {
    CorrespondentCount count;
    const bool has_asked = try_redis([&] { count = redis_.count_correspondents(gained, memory); });
    return has_asked ? count : local_.count_correspondents(gained, memory);
}

Availability FailoverStore::availability() const {
    // To come back full, or to be refilled, is a change too: held mail that has waited for Redis may be tried again.
    Availability redis = breaker_.availability();
    redis.since = std::max({redis.since, full_since_.load(), copy_.trusted_since()});
    return redis;
}

std::string FailoverStore::doubt() const {
    if (!breaker_.is_up()) return breaker_.availability().trouble;
    return copy_.is_in_doubt() ? "Redis has lost its data, and is being refilled" : "";
}

void FailoverStore::probe() {
    try {
        redis_.probe();
        copy_.probe();
        hand_over_owed();
        breaker_.succeeded(system_now());
        full_since_ = TimePoint();
        hand_over_owed();  // what was admitted while the first batches were sent
        copy_.update();
    } catch (const RedisError& error) {
        note_failure(error);
        forget_lapsed_owed();
    }
}

bool FailoverStore::try_redis(const std::function<void()>& work) {
    if (!redis_answers()) return false;
    try {
        work();
        return true;
    } catch (const RedisError& error) {
        note_failure(error);
        return false;
    }
}

void FailoverStore::note_failure(const RedisError& error) {
    const TimePoint now = system_now();
    if (dynamic_cast<const RedisFull*>(&error) == nullptr)
        full_since_ = TimePoint();
    else if (!is_full())
        full_since_ = now;
    breaker_.failed(error.what(), now);
}

void FailoverStore::log_change(const Availability& redis) const {
    if (redis.is_up())
        log_.info("store_up", {{"down", format_duration(redis.since - redis.last_drop.value_or(redis.since))}});
    else
        log_.warning("store_down",
                     {{"reason", redis.trouble}, {"on_failure", boost::describe::enum_to_string(policy_, "")}});
}

void FailoverStore::Owed::append_to(std::vector<PastCharge>& charges, const CounterId& counter) const {
    for (const auto& [last, amounts] : window.slots()) {
        // Each charge has Redis rebuild the window, so values within one precision go as one, on the date of the last.
        const bool joins =
            is_distinct && !charges.empty() && charges.back().charge.counter == counter &&
            charges.back().charge.at.time_since_epoch() / precision == last.time_since_epoch() / precision;
        if (!joins) charges.push_back({{counter, last, precision, amounts}, period});
        charges.back().charge.at = last;
        if (is_distinct) charges.back().charge.values.push_back(amounts.total_size);
    }
}

// Redis must have had the outage's correspondents, so that an address that got two messages counts as a stranger once.
void FailoverStore::correct_charges() {
    provisional_.correct([this](const OwnerContacts& mail) { return redis_.known_before(mail); },
                         [this](const std::vector<Charge>& wrong) {
                             local_.refund(wrong);
                             redis_.refund(cancel_owed(wrong));
                         });
}

void FailoverStore::owe(const OwnerContacts& learnt) {
    constexpr std::size_t max_owed = 1'000'000;
    const std::scoped_lock lock(mutex_);
    if (learnt.contacts.empty()) return;
    if (owed_contacts_ >= max_owed)
        return note_loss("some correspondents will not be added to Redis", "too many were learnt during its outage");
    OwnerContacts& owed =
        unsent_contacts_.try_emplace(learnt.owner, OwnerContacts{learnt.owner, learnt.limits}).first->second;
    owed.contacts.insert(owed.contacts.end(), learnt.contacts.begin(), learnt.contacts.end());
    owed_contacts_ += learnt.contacts.size();
}

void FailoverStore::hand_over_contacts() {
    for (std::unique_lock lock(mutex_); !unsent_contacts_.empty(); lock.lock()) {
        const OwnerContacts learnt = std::move(unsent_contacts_.extract(unsent_contacts_.begin()).mapped());
        owed_contacts_ -= learnt.contacts.size();
        lock.unlock();
        try {
            redis_.learn(learnt);
        } catch (const RedisError&) {
            owe(learnt);
            throw;
        }
    }
}

// A batch that fails is the RedisStore's to finish.
void FailoverStore::hand_over_owed() {
    hand_over_contacts();
    if (copy_.is_refilled()) correct_charges();
    constexpr std::size_t batch_size = 200;
    for (;;) {
        std::vector<PastCharge> batch;
        std::unique_lock lock(mutex_);
        for (; !owed_.empty() && batch.size() < batch_size; owed_.erase(owed_.begin()))
            owed_.begin()->second.append_to(batch, owed_.begin()->first);
        lock.unlock();
        if (batch.empty()) return;
        redis_.add(batch);
        redis_.check_room();  // since add() would go on past maxmemory
    }
}

// A release from a full Redis must be judged with the new mail that this node has admitted meanwhile.
template <class Item>
void FailoverStore::hand_over_owed(const std::vector<Item>& items) {
    std::vector<PastCharge> batch;
    std::unique_lock lock(mutex_);
    for (const Item& item : items)
        if (const auto owed = owed_.extract(item.counter)) owed.mapped().append_to(batch, item.counter);
    lock.unlock();
    redis_.add(batch);
}

// Drops charges that have left their window, a few at each call, so that a long outage does not fill the memory.
void FailoverStore::forget_lapsed_owed() {
    constexpr int at_a_time = 5000;
    const TimePoint now = redis_.now();
    const std::scoped_lock lock(mutex_);
    auto next = owed_.lower_bound(swept_until_);
    for (int i = 0; i < at_a_time && next != owed_.end(); ++i) {
        next->second.window.forget_until(now - next->second.period);
        next = next->second.window.empty() ? owed_.erase(next) : std::next(next);
    }
    swept_until_ = next == owed_.end() ? CounterId() : next->first;
}

}  // namespace mailweir
