// A Simulation shows logged mail to the real limiter as the milter would, on counters of its own and on the logs'
// clock, and tallies what each rule would have done.
#pragma once

#include "limiter/store/memory_store.hpp"
#include "replay/simulation/demand.hpp"
#include "replay/simulation/queue_model.hpp"

namespace mailweir::replay {

// Why logs cannot tell what the rule would do, or "".
std::string_view why_not_judged(const Rule& rule);

class Simulation {
public:
    // Dry runs are enforced, and the rules that logs cannot judge are left out.
    explicit Simulation(Config config);

    // In the order of time. The recipients in `failed` bounce when they are let out.
    void receive(Message message, TimePoint arrived, const Troubles& troubles = {});
    // Lets the queue drain, so that every wait is known.
    void finish();

    [[nodiscard]] const RuleTally& tally_of(const Rule& rule) { return tally_.rule(rule.name); }
    [[nodiscard]] const Outcomes& totals() const { return tally_.totals(); }
    [[nodiscard]] bool queue_has_overflowed() const { return queue_.has_overflowed(); }

private:
    void run_queue_until(TimePoint time);
    void measure_demand(const Message& message, const Troubles& troubles);
    void freeze(const std::vector<CounterId>& counters);

    Config config_;
    TimePoint now_;
    MemoryStore store_{[this] { return now_; }, config_.store.max_keys};
    Demand demand_{config_.rules, config_.store.max_keys};
    Tally tally_;
    QueueModel queue_{config_, store_, tally_};
    std::uint64_t received_ = 0;
};

}  // namespace mailweir::replay
