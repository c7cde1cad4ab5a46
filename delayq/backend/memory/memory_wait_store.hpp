// A WaitStore in plain memory, for `replay`, which takes millions of turns and keeps nothing afterwards. It has no
// Schedule above it, so its user has messages join and leave lanes directly.
#pragma once

#include <map>

#include "delayq/scheduler/wait_store.hpp"

namespace mailweir {

class MemoryWaitStore final : public WaitStore {
public:
    // IDs must sort from the oldest message to the newest, and a message may be in only one lane.
    void join(const Lane& lane, const std::string& id, TimePoint arrived);
    void leave(const Lane& lane, const std::string& id);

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
        std::map<std::string, const Lane*> lanes;  // by their oldest message
        std::string head;
        TimePoint opening;
        TimePoint newest;
    };
    struct Route {
        std::map<CounterId, Gate> gates;
        std::map<std::string, Gate*> open;                        // by head
        std::map<std::pair<TimePoint, std::string>, Gate*> shut;  // by opening and head
        std::set<CounterId> deserted;
    };
    struct Queued {
        std::set<std::string> ids;
        Gate* gate = nullptr;
    };

    Gate& gate_of(const std::string& route, const CounterId& counter);
    // Files the gate anew in its route's indexes. It opens if its head has changed.
    static void reindex(Gate& gate, TimePoint opening);
    static void open_until(Route& route, TimePoint time);

    std::map<std::string, Route> routes_;
    std::map<Lane, Queued> lanes_;
};

}  // namespace mailweir
