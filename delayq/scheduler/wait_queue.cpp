#include "delayq/scheduler/wait_queue.hpp"

#include <algorithm>

namespace mailweir {
namespace {

// The limiter knows nothing of a lane's stand-in counter, so that has no backlog flag.
bool is_stand_in(const CounterId& counter) {
    return counter.rule.empty();
}

// Finds a counter of the candidate's lane for which older mail is waiting or being delivered.
const CounterId* counter_with_older_mail(const Candidate& candidate) {
    for (std::size_t i = 0; i < candidate.gates.size(); ++i)
        if (const GateState& gate = candidate.gates[i];
            gate.busy || (!gate.head.empty() && gate.head < candidate.turn.id))
            return &candidate.turn.lane.counters.at(i);
    return nullptr;
}

}  // namespace

std::optional<Turn> WaitQueue::next_turn(const std::string& route, TimePoint now, const Busy& busy) const {
    while (auto candidate = store_.oldest_at_open_gate(route, now, busy)) {
        const CounterId* other = counter_with_older_mail(*candidate);
        if (other == nullptr) return std::move(candidate->turn);
        store_.move_lane(candidate->turn, *other, std::nullopt);
        store_.end_lease(candidate->turn);
    }
    return std::nullopt;
}

void WaitQueue::wait(const Turn& turn, const std::vector<Hold>& holds, TimePoint arrived, TimePoint now) const {
    for (const Hold& hold : holds) record_backlog_flag(turn.lane.route, hold.counter(), arrived);
    const Hold& slowest = *std::ranges::max_element(holds, {}, &Hold::wait);
    wait(turn, slowest.counter(), now + slowest.wait);
}

std::vector<CounterId> WaitQueue::overdue_counters(TimePoint now) const {
    std::vector<CounterId> counters = store_.open_gates(now);
    std::erase_if(counters, is_stand_in);
    return counters;
}

std::vector<DrainedCounter> WaitQueue::drained_counters() const {
    std::vector<DrainedCounter> drained;
    std::vector<DrainedCounter> no_flag_to_clear;
    for (DesertedGate& gate : store_.deserted_gates()) {
        const bool keeps_flag = is_stand_in(gate.drained.counter) || gate.has_mail_on_other_route;
        (keeps_flag ? no_flag_to_clear : drained).push_back(std::move(gate.drained));
    }
    if (!no_flag_to_clear.empty()) store_.forget_gates(no_flag_to_clear);
    return drained;
}

}  // namespace mailweir
