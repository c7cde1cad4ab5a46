// The WaitStore of a local queue and of `replay`, in plain memory. Only one process uses it, so turns need no lease.
#pragma once

#include <absl/container/btree_set.h>

#include <map>

#include "delayq/backend/memory/packed_id.hpp"
#include "delayq/scheduler/wait_store.hpp"

namespace mailweir {

class MemoryWaitStore final : public WaitStore {
public:
    // IDs must sort from the oldest message to the newest.
    void join(const Lane& lane, PackedId id, TimePoint arrived);
    void leave(const Lane& lane, PackedId id);
    void clear();
    // Has the counters' open gates open a few at a time instead, oldest first. A store that has just been filled does
    // not know which counters are full, and asking about thousands at once would keep all newer mail waiting.
    void stagger_openings(TimePoint now);

    Front front(const std::string& route, TimePoint now, const BusyMail& busy, FrontSize size) override;
    void move_lane(const Lane& lane, const std::string& id, const CounterId& counter,
                   std::optional<Shutting> shutting) override;
    void add_gate(const std::string& route, const CounterId& counter, TimePoint arrived) override;
    void open(const CounterId& counter) override;
    TimePoint opening_of(const Lane& lane) override;
    std::optional<TimePoint> next_opening(const std::string& route) override;
    std::vector<CounterId> open_gates(TimePoint now) override;
    std::vector<CounterId> shut_gates() override;
    std::vector<DesertedGate> deserted_gates() override;
    void forget_gates(const std::vector<DrainedCounter>& counters) override;

private:
    struct Route;
    struct Gate {
        Route* route = nullptr;
        const CounterId* counter = nullptr;
        absl::btree_set<std::pair<PackedId, const Lane*>> lanes;  // by their oldest message
        PackedId head;
        TimePoint opening;
        TimePoint newest;
    };
    struct Route {
        std::map<CounterId, Gate> gates;
        absl::btree_set<std::pair<PackedId, Gate*>> open;              // by head
        absl::btree_set<std::tuple<TimePoint, PackedId, Gate*>> shut;  // by opening and head
        std::set<Gate*> deserted;
    };
    struct Queued {
        absl::btree_set<PackedId> ids;
        Gate* gate = nullptr;
    };

    Gate& gate_of(const std::string& route, const CounterId& counter);
    // The counter's gate on this route, or null.
    static Gate* find_gate(Route& route, const CounterId& counter);
    // Files the gate anew in its route's indexes. It opens if its head has changed.
    static void reindex(Gate& gate, TimePoint opening);
    static void open_until(Route& route, TimePoint time);

    std::map<std::string, Route> routes_;
    std::map<Lane, Queued> lanes_;
};

}  // namespace mailweir
