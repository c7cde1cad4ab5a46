#include "delayq/forecast/scratch_store.hpp"

#include <algorithm>
#include <span>

namespace mailweir {
namespace {

// How often the cost fits the room.
std::uint64_t times_in(const Amounts& room, const Amounts& cost) {
    std::uint64_t times = unlimited;
    for (const Metric metric : all_metrics)
        if (cost[metric] > 0) times = std::min(times, room[metric] / cost[metric]);
    return times;
}

// A message leaves in parts if only some of its recipients have room, so those limits are used to the full.
double times_in_period(const Amounts& limits, const Amounts& cost) {
    auto times = static_cast<double>(times_in(limits, {.count = cost.count, .size = cost.size}));
    for (const Metric metric : {Metric::recipients, Metric::total_size})
        if (cost[metric] > 0)
            times = std::min(times, static_cast<double>(limits[metric]) / static_cast<double>(cost[metric]));
    return times;
}

}  // namespace

StoreOutcome ScratchStore::apply(const StoreRequest& request) {
    std::vector<CounterQuery> queries;
    for (const Claim& claim : request.claims) {
        if (!fetched_.contains(claim.counter))
            queries.push_back(
                {claim.counter, claim.window, claim.is_distinct ? claim.limits.recipients : 0, claim.is_distinct});
        last_claims_.insert_or_assign(claim.counter, claim);
        if (is_awaited_(claim.counter)) renew_backlog_flags({claim.counter});
    }
    fetch(std::move(queries));
    fetch_correspondents(request);
    return MemoryStore::apply(request);
}

CounterReadings ScratchStore::read(const std::vector<CounterQuery>& queries) {
    fetch(queries);
    for (const CounterQuery& query : queries)
        if (is_awaited_(query.counter)) renew_backlog_flags({query.counter});
    return MemoryStore::read(queries);
}

void ScratchStore::fetch(const std::set<CounterId>& counters) {
    std::vector<CounterQuery> queries;
    for (const CounterId& counter : counters) {
        const Rule* rule = rules_.find(counter.of_rule().rule);
        if (rule == nullptr || !rule->has_counters()) continue;
        const auto is_its_field = [&](const KeyField& field) {
            return counter.of_rule().of_distinct(field.name()) == counter;
        };
        const bool is_distinct = std::ranges::any_of(rule->distinct, is_its_field);
        queries.push_back({counter, rule->window_at(began_), is_distinct ? 1U : 0U, is_distinct});
    }
    fetch(std::move(queries));
}

void ScratchStore::fetch(std::vector<CounterQuery> queries) {
    constexpr std::size_t batch = 500;
    std::erase_if(queries, [this](const CounterQuery& query) { return !fetched_.insert(query.counter).second; });
    for (std::span rest(queries); !rest.empty(); rest = rest.subspan(std::min(batch, rest.size()))) {
        const auto some = rest.first(std::min(batch, rest.size()));
        CounterReadings readings = real_.read({some.begin(), some.end()});
        if (readings.in_doubt) throw StoreUnavailable();
        for (std::size_t i = 0; i < some.size(); ++i)
            set_window(some[i].counter, some[i].window, std::move(readings.counters[i].window));
    }
}

void ScratchStore::fetch_correspondents(const StoreRequest& request) {
    if (request.owner.empty()) return;
    StoreRequest look{.charge = false, .owner = request.owner, .memory = request.memory};
    for (const ClaimGroup& group : request.groups)
        if (looked_up_.emplace(request.owner, group.address).second) look.groups.push_back({.address = group.address});
    if (look.groups.empty()) return;
    const StoreOutcome outcome = real_.apply(look);
    if (outcome.in_doubt) throw StoreUnavailable();
    OwnerContacts known{request.owner, request.memory};
    for (std::size_t g = 0; g < look.groups.size(); ++g)
        if (outcome.groups[g].is_known) known.contacts.push_back({look.groups[g].address, began_});
    learn(known);
}

ScratchStore::Repeated ScratchStore::repeat(const std::vector<Charge>& charges, std::uint64_t most_times) {
    struct Room {
        std::uint64_t now;        // for how many more
        std::uint64_t in_period;  // for how many in all
    };
    Repeated repeated{most_times, now()};
    std::vector<Room> rooms;
    for (const Charge& charge : charges) {
        const Claim& claim = last_claims_.at(charge.counter);
        Amounts left = claim.limits;
        left -= MemoryStore::read({{charge.counter, claim.window}}).counters.front().window.used();
        const bool limits = claim.may_stop_mail();
        const Room& room = rooms.emplace_back(
            Room{limits ? times_in(left, charge.amounts) : unlimited, times_in(claim.limits, charge.amounts)});
        const bool has_short_period = !claim.window.boundary && room.in_period > 0 && most_times / 2 >= room.in_period;
        if (!has_short_period) repeated.times = std::min(repeated.times, room.now);
    }
    for (std::size_t i = 0; i < charges.size() && repeated.times > 0; ++i) {
        const Claim& claim = last_claims_.at(charges[i].counter);
        if (repeated.times <= rooms[i].now) {
            add_charge(claim, charges[i].amounts.times(repeated.times), now());
            continue;
        }
        const double periods =
            static_cast<double>(repeated.times - rooms[i].now) / times_in_period(claim.limits, charges[i].amounts);
        const TimePoint last = now() + std::chrono::duration_cast<Duration>(periods * claim.window.length);
        add_charge(claim, charges[i].amounts.times(rooms[i].in_period + 1), last);
        repeated.until = std::max(repeated.until, last);
    }
    return repeated;
}

void ScratchStore::add_charge(const Claim& claim, const Amounts& amounts, TimePoint at) {
    Window window = MemoryStore::read({{claim.counter, claim.window}}).counters.front().window;
    window.add(claim.window.date_of_charge(at), claim.window.precision, amounts);
    set_window(claim.counter, claim.window, std::move(window));
}

}  // namespace mailweir
