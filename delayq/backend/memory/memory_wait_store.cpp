#include "delayq/backend/memory/memory_wait_store.hpp"

#include <algorithm>
#include <utility>

namespace mailweir {

void MemoryWaitStore::join(const Lane& lane, PackedId id, TimePoint arrived) {
    for (const CounterId& counter : lane.counters) add_gate(lane.route, counter, arrived);
    auto& [stored, queued] = *lanes_.try_emplace(lane).first;
    if (!queued.ids.empty() && *queued.ids.begin() < id) {
        queued.ids.insert(queued.ids.end(), id);
        return;
    }
    if (queued.ids.empty())
        queued.gate = &gate_of(lane.route, lane.counters.back());
    else
        queued.gate->lanes.erase({*queued.ids.begin(), &stored});
    queued.ids.insert(id);
    queued.gate->lanes.emplace(id, &stored);
    reindex(*queued.gate, queued.gate->opening);
}

void MemoryWaitStore::leave(const Lane& lane, PackedId id) {
    const auto found = lanes_.find(lane);
    if (found == lanes_.end()) return;
    auto& [ids, at] = found->second;
    Gate& gate = *at;
    ids.erase(id);
    const bool was_oldest = gate.lanes.erase({id, &found->first}) > 0;
    if (ids.empty())
        lanes_.erase(found);
    else if (was_oldest)
        gate.lanes.emplace(*ids.begin(), &found->first);
    reindex(gate, gate.opening);
}

void MemoryWaitStore::clear() {
    routes_.clear();
    lanes_.clear();
}

void MemoryWaitStore::stagger_openings(TimePoint now) {
    constexpr std::int64_t gates_at_once = 100;
    constexpr std::chrono::milliseconds pause(500);
    for (auto& [name, route] : routes_) {
        std::int64_t rank = 0;
        for (const auto& [head, gate] : std::vector(route.open.begin(), route.open.end()))
            if (const std::int64_t batch = is_stand_in(*gate->counter) ? 0 : rank++ / gates_at_once; batch > 0)
                reindex(*gate, now + batch * pause);
    }
}

Front MemoryWaitStore::front(const std::string& route, TimePoint now, const BusyMail& busy, FrontSize size) {
    Route& gates = routes_[route];
    open_until(gates, now);
    Front front;
    std::vector<Candidate>& candidates = front.candidates;
    PackedId counted_head;
    std::size_t heads = 0;
    for (const auto& [head, gate] : gates.open) {
        if (head != counted_head && heads >= size.heads + busy.size()) break;
        std::size_t messages = 0;
        for (const auto& [oldest, lane] : gate->lanes) {
            std::string id = oldest.text();
            const bool is_another = messages == 0 || id != candidates.back().id;
            if (is_another && messages >= size.messages_at_gate) break;
            if (busy.contains(id)) continue;
            if (is_another) ++messages;
            if (std::exchange(counted_head, head) != head) ++heads;
            candidates.push_back({std::move(id), *lane, *gate->counter});
            if (lane->counters.size() == 1) continue;
            for (const CounterId& counter : lane->counters) {
                const Gate* other = find_gate(gates, counter);
                candidates.back().heads.push_back(other == nullptr ? "" : other->head.text());
            }
        }
    }
    return front;
}

void MemoryWaitStore::move_lane(const Lane& lane, const std::string& id, const CounterId& counter,
                                std::optional<Shutting> shutting) {
    const auto found = lanes_.find(lane);
    if (found == lanes_.end()) return;
    Gate& to = gate_of(lane.route, counter);
    Gate& from = *std::exchange(found->second.gate, &to);
    const std::pair place(*found->second.ids.begin(), &found->first);
    from.lanes.erase(place);
    to.lanes.insert(place);
    reindex(from, from.opening);
    reindex(to, to.opening);
    if (shutting && (shutting->forced || to.head == PackedId(id))) reindex(to, shutting->until);
}

void MemoryWaitStore::add_gate(const std::string& route, const CounterId& counter, TimePoint arrived) {
    Gate& gate = gate_of(route, counter);
    gate.newest = std::max(gate.newest, arrived);
}

void MemoryWaitStore::open(const CounterId& counter) {
    for (auto& [name, route] : routes_)
        if (Gate* gate = find_gate(route, counter)) reindex(*gate, {});
}

TimePoint MemoryWaitStore::opening_of(const Lane& lane) {
    const auto found = lanes_.find(lane);
    return found == lanes_.end() ? TimePoint() : found->second.gate->opening;
}

std::optional<TimePoint> MemoryWaitStore::next_opening(const std::string& route) {
    const auto& shut = routes_[route].shut;
    return shut.empty() ? std::nullopt : std::optional(std::get<TimePoint>(*shut.begin()));
}

std::vector<CounterId> MemoryWaitStore::open_gates(TimePoint now) {
    std::vector<CounterId> counters;
    for (auto& [name, route] : routes_) {
        open_until(route, now);
        for (const auto& [head, gate] : route.open) counters.push_back(*gate->counter);
    }
    return counters;
}

std::vector<CounterId> MemoryWaitStore::shut_gates() {
    std::vector<CounterId> counters;
    for (const auto& [name, route] : routes_)
        for (const auto& [opening, head, gate] : route.shut) counters.push_back(*gate->counter);
    std::ranges::reverse(counters);
    return counters;
}

std::vector<DesertedGate> MemoryWaitStore::deserted_gates() {
    constexpr std::size_t batch_size = 1000;
    std::vector<DesertedGate> deserted;
    for (const auto& [name, route] : routes_) {
        for (const Gate* gate : route.deserted) {
            if (deserted.size() == batch_size) return deserted;
            const auto has_mail = [&](auto& other) {
                const Gate* there = find_gate(other.second, *gate->counter);
                return there != nullptr && !there->head.empty();
            };
            deserted.push_back({{*gate->counter, gate->newest}, std::ranges::any_of(routes_, has_mail)});
        }
    }
    return deserted;
}

void MemoryWaitStore::forget_gates(const std::vector<DrainedCounter>& counters) {
    for (const DrainedCounter& drained : counters)
        for (auto& [name, route] : routes_) {
            Gate* gate = find_gate(route, drained.counter);
            if (gate == nullptr || !gate->head.empty() || gate->newest > drained.newest) continue;
            route.deserted.erase(gate);
            route.gates.erase(drained.counter);
        }
}

MemoryWaitStore::Gate& MemoryWaitStore::gate_of(const std::string& route, const CounterId& counter) {
    Route& of = routes_[route];
    const auto [gate, is_new] = of.gates.try_emplace(counter);
    if (is_new) {
        gate->second.route = &of;
        gate->second.counter = &gate->first;
        of.deserted.insert(&gate->second);
    }
    return gate->second;
}

MemoryWaitStore::Gate* MemoryWaitStore::find_gate(Route& route, const CounterId& counter) {
    const auto found = route.gates.find(counter);
    return found == route.gates.end() ? nullptr : &found->second;
}

void MemoryWaitStore::reindex(Gate& gate, TimePoint opening) {
    const PackedId head = gate.lanes.empty() ? PackedId() : gate.lanes.begin()->first;
    if (head == gate.head && opening == gate.opening) return;
    Route& route = *gate.route;
    if (gate.head.empty())
        route.deserted.erase(&gate);
    else if (gate.opening == TimePoint())
        route.open.erase({gate.head, &gate});
    else
        route.shut.erase({gate.opening, gate.head, &gate});

    gate.opening = head == gate.head ? opening : TimePoint();
    gate.head = head;
    if (gate.head.empty())
        route.deserted.insert(&gate);
    else if (gate.opening == TimePoint())
        route.open.emplace(gate.head, &gate);
    else
        route.shut.emplace(gate.opening, gate.head, &gate);
}

void MemoryWaitStore::open_until(Route& route, TimePoint time) {
    while (!route.shut.empty() && std::get<TimePoint>(*route.shut.begin()) <= time)
        reindex(*std::get<Gate*>(*route.shut.begin()), {});
}

}  // namespace mailweir
