#include "delayq/backend/memory/memory_wait_store.hpp"

#include <algorithm>
#include <utility>

namespace mailweir {

void MemoryWaitStore::join(const Lane& lane, const std::string& id, TimePoint arrived) {
    for (const CounterId& counter : lane.counters) add_gate(lane.route, counter, arrived);
    auto& [stored, queued] = *lanes_.try_emplace(lane).first;
    if (queued.ids.empty())
        queued.gate = &gate_of(lane.route, lane.counters.back());
    else
        queued.gate->lanes.erase(*queued.ids.begin());
    queued.ids.insert(id);
    queued.gate->lanes.emplace(*queued.ids.begin(), &stored);
    reindex(*queued.gate, queued.gate->opening);
}

void MemoryWaitStore::leave(const Lane& lane, const std::string& id) {
    const auto found = lanes_.find(lane);
    if (found == lanes_.end()) return;
    auto& [ids, at] = found->second;
    Gate& gate = *at;
    gate.lanes.erase(*ids.begin());
    ids.erase(id);
    if (ids.empty())
        lanes_.erase(found);
    else
        gate.lanes.emplace(*ids.begin(), &found->first);
    reindex(gate, gate.opening);
}

Front MemoryWaitStore::front(const std::string& route, TimePoint now, const BusyMail& busy, FrontSize size) {
    Route& gates = routes_[route];
    open_until(gates, now);
    FrontReader reader(busy, size);
    for (const auto& [head, gate] : gates.open) {
        if (!reader.wants_gate(head)) break;
        for (const auto& [id, lane] : gate->lanes) {
            if (!reader.wants_lane(id)) break;
            if (reader.is_busy(id)) continue;
            Candidate candidate{id, *lane, *gate->counter};
            for (const CounterId& counter : lane->counters) {
                const auto other = gates.gates.find(counter);
                candidate.heads.push_back(other == gates.gates.end() ? "" : other->second.head);
            }
            reader.add(std::move(candidate));
        }
    }
    return std::move(reader.front);
}

void MemoryWaitStore::move_lane(const Lane& lane, const std::string& id, const CounterId& counter,
                                std::optional<Shutting> shutting) {
    const auto found = lanes_.find(lane);
    if (found == lanes_.end()) return;
    Gate& to = gate_of(lane.route, counter);
    Gate& from = *std::exchange(found->second.gate, &to);
    to.lanes.insert(from.lanes.extract(*found->second.ids.begin()));
    reindex(from, from.opening);
    reindex(to, to.opening);
    if (shutting && (shutting->forced || to.head == id)) reindex(to, shutting->until);
}

void MemoryWaitStore::add_gate(const std::string& route, const CounterId& counter, TimePoint arrived) {
    Gate& gate = gate_of(route, counter);
    gate.newest = std::max(gate.newest, arrived);
}

void MemoryWaitStore::open(const CounterId& counter) {
    for (auto& [name, route] : routes_)
        if (const auto gate = route.gates.find(counter); gate != route.gates.end()) reindex(gate->second, {});
}

TimePoint MemoryWaitStore::opening_of(const Lane& lane) {
    const auto found = lanes_.find(lane);
    return found == lanes_.end() ? TimePoint() : found->second.gate->opening;
}

std::optional<TimePoint> MemoryWaitStore::next_opening(const std::string& route) {
    const auto& shut = routes_[route].shut;
    return shut.empty() ? std::nullopt : std::optional(shut.begin()->first.first);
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
        for (const auto& [opening, gate] : route.shut) counters.push_back(*gate->counter);
    return counters;
}

std::vector<DesertedGate> MemoryWaitStore::deserted_gates() {
    std::vector<DesertedGate> deserted;
    for (const auto& [name, route] : routes_) {
        for (const CounterId& counter : route.deserted) {
            const auto has_mail = [&](const auto& other) {
                return other.second.gates.contains(counter) && !other.second.deserted.contains(counter);
            };
            deserted.push_back({{counter, route.gates.at(counter).newest}, std::ranges::any_of(routes_, has_mail)});
        }
    }
    return deserted;
}

void MemoryWaitStore::forget_gates(const std::vector<DrainedCounter>& counters) {
    for (const DrainedCounter& drained : counters)
        for (auto& [name, route] : routes_)
            if (route.deserted.contains(drained.counter) && route.gates.at(drained.counter).newest <= drained.newest) {
                route.deserted.erase(drained.counter);
                route.gates.erase(drained.counter);
            }
}

MemoryWaitStore::Gate& MemoryWaitStore::gate_of(const std::string& route, const CounterId& counter) {
    Route& of = routes_[route];
    const auto [gate, is_new] = of.gates.try_emplace(counter);
    if (is_new) {
        gate->second.route = &of;
        gate->second.counter = &gate->first;
        of.deserted.insert(counter);
    }
    return gate->second;
}

void MemoryWaitStore::reindex(Gate& gate, TimePoint opening) {
    std::string head = gate.lanes.empty() ? "" : gate.lanes.begin()->first;
    if (head == gate.head && opening == gate.opening) return;
    Route& route = *gate.route;
    if (gate.head.empty())
        route.deserted.erase(*gate.counter);
    else if (gate.opening == TimePoint())
        route.open.erase(gate.head);
    else
        route.shut.erase({gate.opening, gate.head});

    gate.opening = head == gate.head ? opening : TimePoint();
    gate.head = std::move(head);
    if (gate.head.empty())
        route.deserted.insert(*gate.counter);
    else if (gate.opening == TimePoint())
        route.open.emplace(gate.head, &gate);
    else
        route.shut.emplace(std::pair(gate.opening, gate.head), &gate);
}

void MemoryWaitStore::open_until(Route& route, TimePoint time) {
    while (!route.shut.empty() && route.shut.begin()->first.first <= time) reindex(*route.shut.begin()->second, {});
}

}  // namespace mailweir
