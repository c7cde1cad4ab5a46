#include "delayq/scheduler/wait_store.hpp"

#include <algorithm>
#include <utility>

namespace mailweir {
namespace {

auto owner_key(const Account& account) {
    return std::tuple(account.level, account.used, account.since, &account);
}

// Returns the first of a gate's owners at this level, or null.
const Account* first_owner(const auto& owners, Level level) {
    const auto first = owners.lower_bound({level, 0, TimePoint::min(), nullptr});
    return first != owners.end() && std::get<Level>(*first) == level ? std::get<const Account*>(*first) : nullptr;
}

Rank rank_in(const FairShares& shares, const Account& account, PackedId id) {
    return {shares.order().place_of(account.level), account.used, account.since, id};
}

}  // namespace

void WaitStore::join(const Lane& lane, PackedId id, TimePoint arrived) {
    for (const CounterId& counter : lane.counters) add_gate(lane.route, counter, arrived);
    const auto [found, is_new] = lanes_.try_emplace(lane);
    Queued& queued = found->second;
    if (!is_new && *queued.ids.begin() < id) {
        queued.ids.insert(queued.ids.end(), id);
        return;
    }
    for (const CounterId& counter : lane.counters) {
        Line& line = line_of(counter);
        Account& account = is_new ? line.shares.add_lane(lane.owner, lane.level, arrived)
                                  : line.shares.account_of(lane.owner, lane.level);
        if (!account.has_had_turn && arrived < account.since)
            change_account(line, account, [&] { account.since = arrived; });
        if (counter.is_of_reserve() && reserves_.insert(&line).second) new_reserves_.push_back(counter);
    }
    if (!is_new) unplace(*found);
    Gate& gate = is_new ? gate_of(lane.route, lane.counters.back()) : *queued.gate;
    queued.ids.insert(id);
    place(*found, gate);
    reindex(gate, gate.opening);
}

void WaitStore::leave(const Lane& lane, PackedId id) {
    const auto found = lanes_.find(lane);
    if (found == lanes_.end()) return;
    Queued& queued = found->second;
    Gate& gate = *queued.gate;
    unplace(*found);
    queued.ids.erase(id);
    if (!queued.ids.empty()) place(*found, gate);
    reindex(gate, gate.opening);
    if (!queued.ids.empty()) return;

    for (const CounterId& counter : lane.counters) {
        Line& line = line_of(counter);
        line.shares.remove_lane(line.shares.account_of(lane.owner, lane.level));
        if (!line.shares.has_lanes() && reserves_.erase(&line) > 0)
            for (Gate& of_reserve : line.gates) of_reserve.route->deserted.insert(&of_reserve);
        drop_if_unused(line);
    }
    lanes_.erase(found);
}

void WaitStore::place(Lanes::value_type& lane, Gate& gate) {
    Queued& queued = lane.second;
    if (std::exchange(queued.gate, &gate) != &gate)
        queued.account = gate.line->shares.find(lane.first.owner, lane.first.level);
    gate.lanes.emplace(queued.account, *queued.ids.begin(), &lane.first);
    gate.owners.insert(owner_key(*queued.account));
}

void WaitStore::unplace(Lanes::value_type& lane) {
    const auto& [ids, gate, account] = lane.second;
    gate->lanes.erase({account, *ids.begin(), &lane.first});
    const auto other = gate->lanes.lower_bound({account, PackedId(), nullptr});
    if (other == gate->lanes.end() || std::get<const Account*>(*other) != account)
        gate->owners.erase(owner_key(*account));
}

void WaitStore::clear() {
    routes_.clear();
    lines_.clear();
    lanes_.clear();
    reserves_.clear();
    new_reserves_.clear();
}

void WaitStore::stagger_openings(TimePoint now) {
    constexpr std::int64_t gates_at_once = 100;
    constexpr std::chrono::milliseconds pause(500);
    for (auto& [name, route] : routes_) {
        std::int64_t rank = 0;
        for (const auto& open : route.open)
            for (const auto& [head, gate] : std::vector(open.begin(), open.end()))
                if (const std::int64_t batch = is_stand_in(*gate->line->counter) ? 0 : rank++ / gates_at_once;
                    batch > 0)
                    reindex(*gate, now + batch * pause);
    }
}

Front WaitStore::front(const std::string& route, TimePoint now, const BusyMail& busy, FrontSize size) {
    Route& gates = routes_[route];
    open_until(gates, now);
    Front front;
    PackedId counted_head;
    std::size_t heads = 0;
    for (const Level level : gates.order.levels()) {
        for (const auto& [head, gate] : gates.open_at(level)) {
            if (head != counted_head && heads >= size.heads + busy.size()) {
                // The gates that are not read may have mail of the same owners that should go before these.
                const std::pair unread(gates.order.place_of(level), head.text());
                const auto is_later = [&](const Candidate& one) {
                    return std::pair(one.place_of_level, one.id) > unread;
                };
                for (std::vector<Candidate>& at_gate : front)
                    at_gate.erase(std::ranges::find_if(at_gate, is_later), at_gate.end());
                return front;
            }
            std::vector<Candidate> candidates = candidates_at(*gate, now, busy, size.messages_at_gate);
            if (candidates.empty()) continue;
            if (std::exchange(counted_head, head) != head) ++heads;
            front.push_back(std::move(candidates));
        }
    }
    return front;
}

// An owner has one message on its way at a time. If the others went on meanwhile, a burst of room would be shared by
// messages, whatever their weights and levels. So they wait for the head's owner while room is scarce, which is for
// half as long as the counter was last full. They do not wait for one whose mail is slow to leave.
bool WaitStore::has_scarce_room(const Gate& gate, TimePoint now) {
    constexpr std::chrono::seconds patience(2);
    Line& line = *gate.line;
    if (line.open_since == TimePoint()) line.open_since = now;
    return now <= line.open_since + line.scarce_for &&
           now < std::max(line.open_since, gate.head_account->since) + patience;
}

std::vector<Candidate> WaitStore::candidates_at(const Gate& gate, TimePoint now, const BusyMail& busy,
                                                std::size_t most_messages) {
    const std::uint64_t free_lead = gate.line->weight_of_limit / 100;
    const bool is_scarce = has_scarce_room(gate, now);
    std::vector<Candidate> candidates;
    for (const Level level : gate.line->shares.order().levels()) {
        for (auto next = gate.owners.lower_bound({level, 0, TimePoint::min(), nullptr});
             next != gate.owners.end() && std::get<Level>(*next) == level && most_messages > 0; ++next) {
            const Account* owner = std::get<const Account*>(*next);
            if (is_scarce && (level != gate.head_level || owner->used > gate.head_account->used + free_lead))
                return candidates;
            add_candidates(gate, owner, busy, most_messages, candidates);
        }
    }
    return candidates;
}

void WaitStore::add_candidates(const Gate& gate, const Account* owner, const BusyMail& busy, std::size_t& messages_left,
                               std::vector<Candidate>& candidates) {
    for (auto next = gate.lanes.lower_bound({owner, PackedId(), nullptr});
         next != gate.lanes.end() && std::get<const Account*>(*next) == owner; ++next) {
        std::string id = std::get<PackedId>(*next).text();
        const bool is_another = candidates.empty() || id != candidates.back().id;
        if (is_another && messages_left == 0) return;
        if (busy.contains(id)) continue;
        if (is_another) --messages_left;
        candidates.push_back({std::move(id), std::get<const Lane*>(*next), gate.line->counter, owner,
                              gate.route->order.place_of(owner->level), std::get<PackedId>(*next) == gate.head});
        find_gate_to_yield_to(*gate.route, candidates.back());
    }
}

void WaitStore::find_gate_to_yield_to(const Route& route, Candidate& candidate) {
    for (const CounterId& counter : candidate.lane->counters) {
        const Gate* other = counter == *candidate.gate ? nullptr : find_gate(route, counter);
        if (other == nullptr || other->head.empty()) continue;
        if (rank_in(other->line->shares, *other->head_account, other->head) >=
            rank_of(candidate.id, *candidate.lane, counter))
            continue;
        candidate.yields_to = other->line->counter;
        candidate.yields_to_shut_gate = other->opening != TimePoint();
        if (candidate.yields_to_shut_gate) return;
    }
}

Rank WaitStore::rank_of(std::string_view id, const Lane& lane, const CounterId& counter) const {
    const auto line = lines_.find(counter);
    const Account* account = line == lines_.end() ? nullptr : line->second.shares.find(lane.owner, lane.level);
    return account == nullptr ? Rank{UINT_MAX, 0, {}, PackedId(id)}
                              : rank_in(line->second.shares, *account, PackedId(id));
}

bool WaitStore::has_head(const std::string& route, const CounterId& counter) {
    const Gate* gate = find_gate(routes_[route], counter);
    return gate != nullptr && !gate->head.empty();
}

bool WaitStore::is_awaited(const CounterId& counter) const {
    const auto line = lines_.find(counter);
    const auto has_mail = [](const Gate& gate) { return !gate.head.empty(); };
    return line != lines_.end() &&
           (reserves_.contains(&line->second) || std::ranges::any_of(line->second.gates, has_mail));
}

void WaitStore::move_lane(const LaneMove& move) {
    const auto found = lanes_.find(move.lane);
    if (found == lanes_.end() || std::ranges::count(move.lane.counters, move.counter) == 0) return;
    if (news != nullptr) news->moves.push_back(move);
    Gate& from = *found->second.gate;
    Gate& to = gate_of(move.lane.route, move.counter);
    unplace(*found);
    place(*found, to);
    reindex(from, from.opening);
    reindex(to, to.opening);
    if (!move.shut_until || !(move.forced || to.head == PackedId(move.id))) return;
    reindex(to, *move.shut_until);
    to.line->open_since = {};
    if (to.line->last_charge != TimePoint()) to.line->scarce_for = (*move.shut_until - to.line->last_charge) / 2;
}

void WaitStore::charge(const TakenRoom& room) {
    if (news != nullptr) news->taken.push_back(room);
    last_turn_ = std::max(room.at, last_turn_ + Duration(1));
    Route& route = routes_[room.route];
    route.order.note_turn(room.level, [&](Level level) { return !route.open_at(level).empty(); });
    for (const auto& [counter, weight] : room.weights) {
        const auto found = lines_.find(counter);
        if (found == lines_.end()) continue;
        Line& line = found->second;
        Account& account = line.shares.account_of(room.owner, room.level);
        line.last_charge = room.at;
        line.weight_of_limit = weight.of_limit;
        std::uint64_t least_used = UINT64_MAX;
        for (const Gate& gate : line.gates)
            if (const Account* first = first_owner(gate.owners, room.level))
                least_used = std::min(least_used, first->used);
        change_account(line, account,
                       [&, amount = weight.of_mail] { line.shares.charge(account, amount, least_used, last_turn_); });
    }
}

void WaitStore::change_account(Line& line, Account& account, const std::function<void()>& change) {
    SmallVector<Gate*> standing_at;
    for (Gate& gate : line.gates)
        if (gate.owners.erase(owner_key(account)) > 0) standing_at.push_back(&gate);
    change();
    for (Gate* gate : standing_at) gate->owners.insert(owner_key(account));
    for (Gate& gate : line.gates) reindex(gate, gate.opening);
}

void WaitStore::add_gate(const std::string& route, const CounterId& counter, TimePoint arrived) {
    Gate& gate = gate_of(route, counter);
    gate.newest = std::max(gate.newest, arrived);
}

void WaitStore::open(const CounterId& counter) {
    if (const auto line = lines_.find(counter); line != lines_.end())
        for (Gate& gate : line->second.gates) reindex(gate, {});
}

TimePoint WaitStore::opening_of(const Lane& lane) const {
    const auto found = lanes_.find(lane);
    return found == lanes_.end() ? TimePoint() : found->second.gate->opening;
}

std::optional<TimePoint> WaitStore::next_opening(const std::string& route) {
    const auto& shut = routes_[route].shut;
    return shut.empty() ? std::nullopt : std::optional(std::get<TimePoint>(*shut.begin()));
}

std::vector<CounterId> WaitStore::counters_to_renew(TimePoint now) {
    std::vector<CounterId> counters;
    for (auto& [name, route] : routes_) {
        open_until(route, now);
        for (const auto& open : route.open)
            for (const auto& [head, gate] : open) counters.push_back(*gate->line->counter);
    }
    for (const Line* line : reserves_) counters.push_back(*line->counter);
    return counters;
}

std::vector<CounterId> WaitStore::shut_gates() const {
    std::vector<CounterId> counters;
    for (const auto& [name, route] : routes_)
        for (const auto& [opening, head, gate] : route.shut) counters.push_back(*gate->line->counter);
    std::ranges::reverse(counters);
    return counters;
}

std::vector<DesertedGate> WaitStore::deserted_gates() {
    constexpr std::size_t batch_size = 1000;
    std::vector<DesertedGate> deserted;
    for (auto& [name, route] : routes_) {
        for (auto next = route.deserted.begin(); next != route.deserted.end() && deserted.size() < batch_size;) {
            const Gate& gate = **next;
            // An owner's counter of a reserve keeps its flag wherever its lanes stand, until the last has gone.
            if (reserves_.contains(gate.line)) {
                next = route.deserted.erase(next);
                continue;
            }
            deserted.push_back({{*gate.line->counter, gate.newest}, is_awaited(*gate.line->counter)});
            ++next;
        }
    }
    return deserted;
}

void WaitStore::forget_gates(const std::vector<DrainedCounter>& counters) {
    for (const DrainedCounter& drained : counters) {
        const auto line = lines_.find(drained.counter);
        if (line == lines_.end()) continue;
        const auto is_drained = [&](const Gate& gate) { return gate.head.empty() && gate.newest <= drained.newest; };
        for (Gate& gate : line->second.gates)
            if (is_drained(gate)) gate.route->deserted.erase(&gate);
        line->second.gates.remove_if(is_drained);
        drop_if_unused(line->second);
    }
}

WaitStore::SharesCopy WaitStore::copy_shares(const std::set<CounterId>& counters) const {
    SharesCopy copy;
    for (const CounterId& counter : counters)
        if (const auto line = lines_.find(counter); line != lines_.end() && line->second.shares.has_given_turns())
            copy[counter] = line->second.shares.copy();
    return copy;
}

void WaitStore::restore_shares(const SharesCopy& copy) {
    for (const auto& [counter, shares] : copy) {
        Line& line = line_of(counter);
        line.shares.restore(shares);
        for (const auto& [owner, accounts] : shares.accounts)
            for (Account copied : accounts) {
                Account& account = line.shares.account_of(owner, copied.level);
                copied.lanes = account.lanes;
                change_account(line, account, [&] { account = copied; });
            }
    }
}

WaitStore::Line& WaitStore::line_of(const CounterId& counter) {
    auto& [stored, line] = *lines_.try_emplace(counter).first;
    line.counter = &stored;
    return line;
}

WaitStore::Gate& WaitStore::gate_of(const std::string& route, const CounterId& counter) {
    Route& of = routes_[route];
    Line& line = line_of(counter);
    if (const auto found = std::ranges::find(line.gates, &of, &Gate::route); found != line.gates.end()) return *found;
    Gate& gate = line.gates.emplace_front(Gate{&of, &line});
    of.deserted.insert(&gate);
    return gate;
}

WaitStore::Gate* WaitStore::find_gate(const Route& route, const CounterId& counter) {
    const auto line = lines_.find(counter);
    if (line == lines_.end()) return nullptr;
    const auto found = std::ranges::find(line->second.gates, &route, &Gate::route);
    return found == line->second.gates.end() ? nullptr : &*found;
}

void WaitStore::drop_if_unused(Line& line) {
    if (line.gates.empty() && !line.shares.has_lanes()) lines_.erase(lines_.find(*line.counter));
}

void WaitStore::reindex(Gate& gate, TimePoint opening) {
    gate.head_account = nullptr;
    for (const Level level : gate.line->shares.order().levels())
        if (gate.head_account == nullptr) gate.head_account = first_owner(gate.owners, level);
    const Account* account = gate.head_account;
    const PackedId head =
        account == nullptr ? PackedId() : std::get<PackedId>(*gate.lanes.lower_bound({account, PackedId(), nullptr}));
    const Level level = account == nullptr ? Level::normal : account->level;
    const bool has_same_head = head == gate.head && level == gate.head_level;
    if (has_same_head && opening == gate.opening) return;
    Route& route = *gate.route;
    if (gate.head.empty())
        route.deserted.erase(&gate);
    else if (gate.opening == TimePoint())
        route.open_at(gate.head_level).erase({gate.head, &gate});
    else
        route.shut.erase({gate.opening, gate.head, &gate});

    gate.opening = has_same_head ? opening : TimePoint();
    gate.head = head;
    gate.head_level = level;
    if (gate.head.empty())
        route.deserted.insert(&gate);
    else if (gate.opening == TimePoint())
        route.open_at(level).emplace(gate.head, &gate);
    else
        route.shut.emplace(gate.opening, gate.head, &gate);
}

void WaitStore::open_until(Route& route, TimePoint time) {
    while (!route.shut.empty() && std::get<TimePoint>(*route.shut.begin()) <= time)
        reindex(*std::get<Gate*>(*route.shut.begin()), {});
}

}  // namespace mailweir
