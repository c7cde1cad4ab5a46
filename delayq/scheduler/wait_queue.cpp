#include "delayq/scheduler/wait_queue.hpp"

#include <algorithm>

namespace mailweir {
namespace {

using Sequence = decltype(Lane().sequence());

// Merges the gates' candidates. Each gate keeps its own order. Among gates, the owner whose last turn is longest ago
// comes first, so that no owner can keep a counter's turns busy.
std::vector<const Candidate*> in_order(const Front& front) {
    std::map<Sequence, TimePoint> in_line_since;
    for (const std::vector<Candidate>& at_gate : front)
        for (const Candidate& candidate : at_gate) {
            TimePoint& since = in_line_since.try_emplace(candidate.lane->sequence(), TimePoint::max()).first->second;
            since = std::min(since, candidate.account->since);
        }
    using Key = std::tuple<unsigned, TimePoint, std::string_view>;
    std::vector<std::pair<Key, const Candidate*>> keyed;
    for (const std::vector<Candidate>& at_gate : front) {
        Key key;
        for (const Candidate& candidate : at_gate) {
            key = std::max(key, Key(candidate.place_of_level, in_line_since[candidate.lane->sequence()], candidate.id));
            keyed.emplace_back(key, &candidate);
        }
    }
    std::ranges::stable_sort(keyed, {}, &std::pair<Key, const Candidate*>::first);
    std::vector<const Candidate*> candidates(keyed.size());
    std::ranges::transform(keyed, candidates.begin(), &std::pair<Key, const Candidate*>::second);
    return candidates;
}

// One pass over the front.
class TurnChooser {
public:
    TurnChooser(const WaitStore& store, std::size_t per_key) : store_(store), per_key_(per_key) {}

    void count_as_busy(const BusyMail& busy, const std::string& route) {
        for (const auto& [id, lanes] : busy)
            for (const Lane& lane : lanes) {
                if (lane.route != route) continue;
                occupy(id, lane, true);
                note_sequence(id, lane);
            }
    }

    void choose(const std::vector<const Candidate*>& candidates, std::size_t wanted) {
        for (const Candidate* candidate : candidates) note_sequence(candidate->id, *candidate->lane);
        std::string_view last_id;
        for (const Candidate* candidate : candidates) {
            // A move changes the heads, so no other message is judged after it. But a message that has a turn takes
            // along the lanes in which it is the head, so that they make one delivery.
            const bool has_stopped = !moves.empty() || turns.size() == wanted;
            const bool is_same = candidate->id == last_id;
            if (!has_stopped || is_same || (candidate->is_head && turn_of_.contains(candidate->id)))
                consider(*candidate);
            last_id = !has_stopped || is_same ? std::string_view(candidate->id) : "";
        }
    }

    std::vector<Turn> turns;
    std::vector<LaneMove> moves;

private:
    struct Occupant {
        const Lane* lane;
        bool has_turn;
    };
    enum class Obstacle : std::uint8_t { none, turn_ahead, other };

    void consider(const Candidate& candidate) {
        const Lane& lane = *candidate.lane;
        const auto own_turn = turn_of_.find(candidate.id);
        if (own_turn != turn_of_.end() &&
            (is_stand_in(*candidate.gate) || is_stand_in(turns[own_turn->second].lanes.front().counters.front())))
            return;
        if (obstacle_at(*candidate.gate, candidate) != Obstacle::none || may_overtake_own_mail(candidate)) return;
        if (candidate.yields_to != nullptr) {
            // Each move of a head leaves its gate a later head, and no lane leaves a shut gate, so the moves come to an
            // end.
            if (candidate.is_head || candidate.yields_to_shut_gate)
                moves.push_back({lane, candidate.id, *candidate.yields_to});
            return;
        }
        bool must_wait = false;
        for (const CounterId& counter : lane.counters) {
            const Obstacle obstacle = obstacle_at(counter, candidate);
            if (obstacle == Obstacle::turn_ahead) return moves.push_back({lane, candidate.id, counter});
            must_wait = must_wait || obstacle != Obstacle::none;
        }
        // Even while it waits it takes its places, or other mail could keep its counters busy by turns for ever.
        occupy(candidate.id, lane, !must_wait);
        if (must_wait) return;
        const auto [place, is_new] = turn_of_.try_emplace(candidate.id, turns.size());
        Turn& turn = is_new ? turns.emplace_back(Turn{candidate.id}) : turns[place->second];
        turn.lanes.push_back(lane);
        turn.gates.insert(*candidate.gate);
        if (candidate.account->has_had_turn) turn.last_turn = std::max(turn.last_turn, candidate.account->since);
    }

    void occupy(std::string_view id, const Lane& lane, bool has_turn) {
        for (const CounterId& counter : lane.counters) occupants_[counter].emplace(id, Occupant{&lane, has_turn});
    }

    void note_sequence(std::string_view id, const Lane& lane) {
        if (lane.may_be_paced()) unjudged_.emplace(lane.sequence(), id);
        if (!is_stand_in(lane.counters.front())) paced_.emplace(lane.sequence(), id);
    }

    // Until the limiter has seen a message, it is not known which counters it shares with its owner's paced mail.
    [[nodiscard]] bool may_overtake_own_mail(const Candidate& candidate) const {
        const Lane& lane = *candidate.lane;
        if (is_stand_in(*candidate.gate) && !lane.may_be_paced()) return false;
        const auto& others = lane.may_be_paced() ? paced_ : unjudged_;
        const auto oldest = others.lower_bound({lane.sequence(), ""});
        return oldest != others.end() && oldest->first == lane.sequence() && oldest->second < candidate.id;
    }

    // Tells whether the counter's turns are all taken or the candidate's sequence has one, and if so, by which mail.
    [[nodiscard]] Obstacle obstacle_at(const CounterId& counter, const Candidate& candidate) const {
        const auto found = occupants_.find(counter);
        if (found == occupants_.end() || found->second.contains(candidate.id)) return Obstacle::none;
        for (const auto& [id, occupant] : found->second) {
            if (found->second.size() < per_key_ && occupant.lane->sequence() != candidate.lane->sequence()) continue;
            const bool is_ahead = occupant.has_turn && store_.rank_of(id, *occupant.lane, counter) <
                                                           store_.rank_of(candidate.id, *candidate.lane, counter);
            return is_ahead ? Obstacle::turn_ahead : Obstacle::other;
        }
        return Obstacle::none;
    }

    const WaitStore& store_;
    std::size_t per_key_;
    std::map<std::string_view, std::size_t> turn_of_;                      // by ID
    std::map<CounterId, std::map<std::string_view, Occupant>> occupants_;  // by ID
    // The sequences and IDs of the messages that have been seen.
    std::set<std::pair<Sequence, std::string_view>> paced_;
    std::set<std::pair<Sequence, std::string_view>> unjudged_;
};

}  // namespace

WaitQueue::Given WaitQueue::next_turns(const std::string& route, TimePoint now, const BusyMail& busy,
                                       std::size_t wanted, std::size_t per_key) const {
    Given given{.to_flag = store_.take_new_reserves()};
    constexpr int max_passes = 100;
    for (int pass = 0; pass < max_passes; ++pass) {
        // A gate can have lanes that only wait for a turn of their owner, so it may take more to fill it.
        const Front front =
            store_.front(route, now, busy, {std::min(wanted, per_key) + (busy.empty() ? 0 : 16), wanted});
        if (front.empty()) return given;
        TurnChooser chooser(store_, per_key);
        chooser.count_as_busy(busy, route);
        chooser.choose(in_order(front), wanted);
        for (const LaneMove& move : chooser.moves) {
            if (!store_.has_head(route, move.counter)) given.to_flag.push_back(move.counter);
            store_.move_lane(move);
        }
        if (chooser.turns.empty() && !chooser.moves.empty()) continue;
        given.turns = std::move(chooser.turns);
        given.more = !chooser.moves.empty();
        return given;
    }
    given.more = true;
    return given;
}

bool WaitQueue::goes_before(const Turn& one, const Turn& other) const {
    const Lane& ours = one.lanes.front();
    const Lane& theirs = other.lanes.front();
    const auto shared = std::ranges::find_first_of(ours.counters, theirs.counters);
    if (shared == ours.counters.end()) return std::tie(ours.level, one.id) < std::tie(theirs.level, other.id);
    return store_.rank_of(one.id, ours, *shared) < store_.rank_of(other.id, theirs, *shared);
}

void WaitQueue::note_leaving(const Turn& turn, const std::vector<Receipt>& receipts, TimePoint now,
                             std::uint64_t times) const {
    const Lane& first = turn.lanes.front();
    TakenRoom room{first.route, first.owner, first.level, now};
    for (const Receipt& receipt : receipts) {
        Weight& weight = room.weights[receipt.charge.counter];
        weight = {weight.of_mail + receipt.weight.of_mail * times, receipt.weight.of_limit};
    }
    if (is_stand_in(first.counters.front())) room.weights[first.counters.front()] = {1};
    store_.charge(room);
}

void WaitQueue::wait(const Turn& turn, const Lane& lane, const std::vector<Hold>& holds, TimePoint arrived,
                     TimePoint now) const {
    for (const Hold& hold : holds) record_backlog_flag(lane.route, hold.counter(), arrived);
    const Hold& slowest = *std::ranges::max_element(holds, {}, &Hold::wait);
    wait(turn, lane, slowest.counter(), now + slowest.wait);
}

std::vector<CounterId> WaitQueue::overdue_counters(TimePoint now) const {
    std::vector<CounterId> counters = store_.counters_to_renew(now);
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
