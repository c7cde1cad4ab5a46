// The WaitStore of a local queue: three tables in the schedule's SQLite database. There is only one sidecar, so its
// turns need no lease. Every method may throw DatabaseFault.
#pragma once

#include "common/storage/database.hpp"
#include "delayq/scheduler/wait_store.hpp"

namespace mailweir {

class LocalWaitStore final : public WaitStore {
public:
    static const char* const schema;

    explicit LocalWaitStore(Database& database) : database_(database) {}

    // The schedule calls these in the transaction in which it saves an entry.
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
    struct LaneRow {
        std::int64_t id;
        std::int64_t gate;
        std::string head;
    };

    std::optional<LaneRow> find(const std::string& lane_record);
    // Creates the gate if need be, and returns its row's ID.
    std::int64_t gate_of(const std::string& route, const CounterId& counter, TimePoint arrived);
    std::vector<std::string> heads_of_gates(const Lane& lane);
    // These bring the stored heads up to date.
    void refresh(const LaneRow& lane);
    void refresh_gate(std::int64_t gate);

    Database& database_;
};

}  // namespace mailweir
