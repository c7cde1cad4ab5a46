// Lines in SQLite. With one sidecar, a turn needs no lease.
#pragma once

#include "delayq/backend/local/database.hpp"
#include "delayq/scheduler/wait_queue.hpp"

namespace mailweir {

class LocalWaitStore final : public WaitQueue {
public:
    static const char* const schema;

    explicit LocalWaitStore(Database& database) : database_(database) {}

    void join(const Lane& lane, const std::string& id, TimePoint arrived);
    void leave(const Lane& lane, const std::string& id);

    bool keep_turn(const Turn& /*turn*/) override { return true; }
    void end_turn(const Turn& /*turn*/) override {}
    std::optional<Turn> next_turn(const std::string& route, TimePoint now, const Busy& busy) override;
    void wait(const Turn& turn, const CounterId& counter, TimePoint until) override;
    void record_backlog_flag(const std::string& route, const CounterId& counter, TimePoint arrived) override;
    void open(const CounterId& counter) override;
    void open_all() override;
    TimePoint opening_of(const Lane& lane) override;
    std::optional<TimePoint> next_opening(const std::string& route) override;
    std::vector<CounterId> overdue(TimePoint now) override;
    std::vector<DrainedCounter> ended() override;
    void forget(const std::vector<DrainedCounter>& ends) override;

private:
    struct LaneRow {
        std::int64_t id;
        std::int64_t gate;
    };
    struct Candidate {
        Turn turn;
        LaneRow row;
    };

    std::optional<LaneRow> find(const Lane& lane);
    std::int64_t gate_of(const std::string& route, const CounterId& counter, TimePoint arrived);
    std::optional<Candidate> oldest_at_open_gate(const std::string& route, const Busy& busy);
    const CounterId* gate_with_precedence(const Turn& turn, const Busy& busy);
    void move(const LaneRow& lane, std::int64_t gate);
    void refresh(const LaneRow& lane);
    void refresh_gate(std::int64_t gate);

    Database& database_;
};

}  // namespace mailweir
