#include "delayq/scheduler/wait_queue.hpp"

#include <algorithm>

namespace mailweir {
namespace {

// One pass over the front, from the oldest candidate to the newest.
class TurnChooser {
public:
    struct Move {
        const Candidate* candidate;
        CounterId to;
        bool finds_no_lane;
    };

    explicit TurnChooser(std::size_t per_key) : per_key_(per_key) {}

    void count_as_busy(const BusyMail& busy, const std::string& route) {
        for (const auto& [id, lanes] : busy)
            for (const Lane& lane : lanes) {
                if (lane.route != route) continue;
                occupy(id, lane);
                note_sender(id, lane);
            }
    }

    void consider(const Candidate& candidate) {
        const bool has_turn = !turns.empty() && turns.back().id == candidate.id;
        if (has_turn && (is_stand_in(candidate.gate) || is_stand_in(turns.back().lanes.front().counters.front())))
            return;
        note_sender(candidate.id, candidate.lane);
        if (obstacle_at(candidate.gate, candidate) != Obstacle::none || may_overtake_own_mail(candidate)) return;
        const std::vector<CounterId>& counters = candidate.lane.counters;
        bool must_wait = false;
        for (std::size_t i = 0; i < candidate.heads.size(); ++i) {
            if (counters[i] == candidate.gate) continue;
            const std::string& head = candidate.heads[i];
            const bool has_older_mail = !head.empty() && head < candidate.id;
            const Obstacle obstacle = obstacle_at(counters[i], candidate);
            // A lane moves only towards an older head, so that it cannot go to and fro.
            if (obstacle == Obstacle::older_turn || (has_older_mail && head < head_of_own_gate(candidate)))
                return moves.push_back({&candidate, counters[i], head.empty()});
            must_wait = must_wait || has_older_mail || obstacle == Obstacle::newer_turns;
        }
        // Even while it waits it takes its places, or newer mail could keep its counters busy by turns for ever.
        occupy(candidate.id, candidate.lane);
        if (must_wait) return;
        if (!has_turn) turns.push_back({candidate.id});
        turns.back().lanes.push_back(candidate.lane);
        turns.back().gates.insert(candidate.gate);
    }

    std::vector<Turn> turns;
    std::vector<Move> moves;

private:
    enum class Obstacle : std::uint8_t { none, older_turn, newer_turns };

    static const std::string& head_of_own_gate(const Candidate& candidate) {
        const std::vector<CounterId>& counters = candidate.lane.counters;
        const auto own = std::ranges::find(counters, candidate.gate);
        return own == counters.end() ? candidate.id
                                     : candidate.heads.at(static_cast<std::size_t>(own - counters.begin()));
    }

    void occupy(const std::string& id, const Lane& lane) {
        for (const CounterId& counter : lane.counters) senders_[counter].emplace(id, lane.sender);
    }

    void note_sender(const std::string& id, const Lane& lane) {
        if (lane.may_be_paced()) unjudged_.emplace(lane.sender, id);
        if (!is_stand_in(lane.counters.front())) paced_.emplace(lane.sender, id);
    }

    // Until the limiter has seen a message, it is not known which counters it shares with its sender's paced mail.
    [[nodiscard]] bool may_overtake_own_mail(const Candidate& candidate) const {
        const Lane& lane = candidate.lane;
        if (is_stand_in(candidate.gate) && !lane.may_be_paced()) return false;
        const auto& others = lane.may_be_paced() ? paced_ : unjudged_;
        const auto oldest = others.lower_bound({lane.sender, ""});
        return oldest != others.end() && oldest->first == lane.sender && oldest->second < candidate.id;
    }

    // Tells whether the counter's turns are all taken or the candidate's sender has one, and if so, by which mail.
    [[nodiscard]] Obstacle obstacle_at(const CounterId& counter, const Candidate& candidate) const {
        const auto found = senders_.find(counter);
        if (found == senders_.end() || found->second.contains(candidate.id)) return Obstacle::none;
        const std::map<std::string, std::string>& senders = found->second;
        const std::string& own = candidate.lane.sender;  // a lane of format 1 has none, and may be anybody's
        for (const auto& [id, sender] : senders)
            if (senders.size() >= per_key_ || sender == own || sender.empty() || own.empty())
                return id < candidate.id ? Obstacle::older_turn : Obstacle::newer_turns;
        return Obstacle::none;
    }

    std::size_t per_key_;
    std::map<CounterId, std::map<std::string, std::string>> senders_;  // of the messages that use each, by their IDs
    // The senders and IDs of the messages that have been seen.
    std::set<std::pair<std::string, std::string>> paced_;
    std::set<std::pair<std::string, std::string>> unjudged_;
};

}  // namespace

WaitQueue::Given WaitQueue::next_turns(const std::string& route, TimePoint now, const BusyMail& busy,
                                       std::size_t wanted, std::size_t per_key) const {
    Given given;
    constexpr int max_passes = 100;
    for (int pass = 0; pass < max_passes; ++pass) {
        // A gate can have lanes that only wait for a turn of their sender, so it may take more to fill it.
        Front front = store_.front(route, now, busy, {std::min(wanted, per_key) + (busy.empty() ? 0 : 16), wanted});
        std::ranges::sort(front.candidates, [](const Candidate& a, const Candidate& b) {
            return std::tie(a.id, a.lane) < std::tie(b.id, b.lane);
        });
        TurnChooser chooser(per_key);
        chooser.count_as_busy(busy, route);
        chooser.count_as_busy(front.elsewhere, route);
        for (const Candidate& candidate : front.candidates) {
            // A move changes the heads, and may bring older mail to the front, so no other message is judged after it.
            if (!chooser.moves.empty() && chooser.moves.back().candidate->id != candidate.id) break;
            if (chooser.turns.size() == wanted && chooser.turns.back().id != candidate.id) break;
            chooser.consider(candidate);
        }
        for (const auto& [candidate, to, finds_no_lane] : chooser.moves) {
            store_.move_lane(candidate->lane, candidate->id, to, {});
            if (finds_no_lane) given.to_flag.push_back(to);
        }
        if (chooser.turns.empty() && chooser.moves.empty()) return given;
        if (chooser.turns.empty() || !store_.lease(chooser.turns, front.version)) continue;
        given.turns = std::move(chooser.turns);
        given.more = !chooser.moves.empty();
        return given;
    }
    given.more = true;
    return given;
}

void WaitQueue::wait(const Turn& turn, const Lane& lane, const std::vector<Hold>& holds, TimePoint arrived,
                     TimePoint now) const {
    for (const Hold& hold : holds) record_backlog_flag(lane.route, hold.counter(), arrived);
    const Hold& slowest = *std::ranges::max_element(holds, {}, &Hold::wait);
    wait(turn, lane, slowest.counter(), now + slowest.wait);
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
