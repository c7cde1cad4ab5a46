// The WaitStore keeps, in memory, the lanes and gates by which a WaitQueue gives out turns; wait_queue.hpp explains
// those terms. It keeps each gate's lanes in the order of their owners' accounts, and leaves the choice among gates to
// the WaitQueue. It keeps to this:
// - Each counter of a lane has a gate from when a message joins until the gate is forgotten.
// - A new lane stands at the gate of its last counter.
// - A gate opens whenever its head changes, since the new head may need less room.
#pragma once

#include <absl/container/btree_set.h>

#include <forward_list>

#include "delayq/model/entry.hpp"
#include "delayq/model/packed_id.hpp"
#include "delayq/scheduler/fair_shares.hpp"

namespace mailweir {

// The turns that have been given out and not ended: the lanes that each one's message is in, by its ID.
using BusyMail = std::map<std::string, std::vector<Lane>>;

// A message's place among the mail that waits for one counter. The least goes first.
struct Rank {
    unsigned place_of_level = 0;
    std::uint64_t used = 0;
    TimePoint since;
    PackedId id;

    auto operator<=>(const Rank&) const = default;
};

// A lane that stands at an open gate. It is valid until a message joins or leaves, or a gate is forgotten.
struct Candidate {
    std::string id;  // of its oldest message
    const Lane* lane = nullptr;
    const CounterId* gate = nullptr;
    const Account* account = nullptr;  // at that gate
    unsigned place_of_level = 0;       // among all mail of the route
    bool is_head = false;
    // Another of its counters, at whose gate stands mail that goes before it; or null.
    const CounterId* yields_to = nullptr;
    bool yields_to_shut_gate = false;
};

// The first lanes at each of a route's open gates, in their order.
using Front = std::vector<std::vector<Candidate>>;

// How much of the front to read. Lanes whose oldest message has a turn are left out.
struct FrontSize {
    std::size_t messages_at_gate = 1;  // with all the lanes there in which they are the oldest
    // How many gates to take candidates from; gates with the same head count as one. One more is read for each turn
    // under way, since that may keep a gate's candidates waiting.
    std::size_t heads = 1;
};

// A gate at which no lane stands.
struct DesertedGate {
    DrainedCounter drained;
    bool has_mail_on_other_route = false;
};

// Has a lane stand at a counter's gate, and may shut that. Unless it is forced, it does so only if the message in
// question is the gate's head.
struct LaneMove {
    Lane lane;
    std::string id;
    CounterId counter;
    std::optional<TimePoint> shut_until;
    bool forced = false;
};
BOOST_DESCRIBE_STRUCT(LaneMove, (), (lane, id, counter, shut_until))

// The room that mail of one owner has taken in one turn.
struct TakenRoom {
    std::string route;
    std::string owner;
    Level level = Level::normal;
    TimePoint at;
    std::map<CounterId, Weight> weights;
};
BOOST_DESCRIBE_STRUCT(TakenRoom, (), (route, owner, level, at, weights))

// What the schedulers of a shared queue tell each other, so that their lanes stand alike.
struct WaitNews {
    std::vector<LaneMove> moves;
    std::vector<TakenRoom> taken;
};
BOOST_DESCRIBE_STRUCT(WaitNews, (), (moves, taken))

class WaitStore {
public:
    using SharesCopy = std::map<CounterId, FairShares::Copy>;

    // IDs must sort from the oldest message to the newest.
    void join(const Lane& lane, PackedId id, TimePoint arrived);
    void leave(const Lane& lane, PackedId id);
    void clear();
    // Has the counters' open gates open a few at a time instead, oldest first. A store that has just been filled does
    // not know which counters are full, and asking about thousands at once would keep all newer mail waiting.
    void stagger_openings(TimePoint now);

    // Opens the route's gates whose time has come, and reads the open ones by the level and the age of their heads.
    Front front(const std::string& route, TimePoint now, const BusyMail& busy, FrontSize size);
    // A message whose owner has no account for the counter ranks last.
    [[nodiscard]] Rank rank_of(std::string_view id, const Lane& lane, const CounterId& counter) const;
    [[nodiscard]] bool has_head(const std::string& route, const CounterId& counter);
    // Whether the counter's backlog flag should be set.
    [[nodiscard]] bool is_awaited(const CounterId& counter) const;

    // Does nothing if the lane no longer exists.
    void move_lane(const LaneMove& move);
    void charge(const TakenRoom& room);
    // Creates the gate if need be, and records that mail which arrived at this time has waited for its counter.
    void add_gate(const std::string& route, const CounterId& counter, TimePoint arrived);
    // Opens the counter's gates on all routes.
    void open(const CounterId& counter);

    // When the gate at which the lane stands will open, or a time long past if it is open.
    [[nodiscard]] TimePoint opening_of(const Lane& lane) const;
    // The earliest opening among the route's shut gates.
    std::optional<TimePoint> next_opening(const std::string& route);
    // The counters of all gates that have a head and are open by this time, and the owners' counters of a reserve.
    std::vector<CounterId> counters_to_renew(TimePoint now);
    // Those of the latter that have come since the last call.
    std::vector<CounterId> take_new_reserves() { return std::exchange(new_reserves_, {}); }
    // The counters of all gates that have a head and are shut, with those that open soonest last. One may come more
    // than once.
    [[nodiscard]] std::vector<CounterId> shut_gates() const;
    // One batch of the deserted gates.
    std::vector<DesertedGate> deserted_gates();
    // Removes these counters' gates on all routes, except those that mail has come to since.
    void forget_gates(const std::vector<DrainedCounter>& counters);

    // Each lane comes as the move that would have it stand where it does.
    void visit_lanes(const std::function<bool(LaneMove, const absl::btree_set<PackedId>& ids)>& goes_on) const {
        for (const auto& [lane, queued] : lanes_)
            if (!goes_on({lane, "", *queued.gate->line->counter, queued.gate->opening}, queued.ids)) return;
    }
    // The accounts for these counters. Another store can take them once it has the same lanes.
    [[nodiscard]] SharesCopy copy_shares(const std::set<CounterId>& counters) const;
    void restore_shares(const SharesCopy& copy);

    // While this is set, each move and charge is added to it.
    WaitNews* news = nullptr;

private:
    struct Route;
    struct Line;
    struct Gate {
        Route* route = nullptr;
        Line* line = nullptr;
        absl::btree_set<std::tuple<Level, std::uint64_t, TimePoint, const Account*>> owners;  // by `used` and `since`
        absl::btree_set<std::tuple<const Account*, PackedId, const Lane*>> lanes;  // with their oldest message
        // These are as its route has it filed.
        PackedId head;
        const Account* head_account = nullptr;
        Level head_level = Level::normal;
        TimePoint opening;
        TimePoint newest;
    };
    // All that waits for one counter.
    struct Line {
        const CounterId* counter = nullptr;
        FairShares shares;
        std::forward_list<Gate> gates;
        TimePoint last_charge;
        std::uint64_t weight_of_limit = Weight().of_limit;
        Duration scarce_for = std::chrono::seconds(5);  // see has_scarce_room()
        TimePoint open_since;                           // not set from a shutting until the gate is next read
    };
    // Gates with the same head go by their counters and not by their addresses, so that a forecast can repeat the
    // order.
    struct ByHead {
        bool operator()(const std::pair<PackedId, Gate*>& one, const std::pair<PackedId, Gate*>& other) const {
            return std::tie(one.first, *one.second->line->counter) <
                   std::tie(other.first, *other.second->line->counter);
        }
    };
    struct Route {
        std::array<absl::btree_set<std::pair<PackedId, Gate*>, ByHead>, all_levels.size()> open;  // by level
        absl::btree_set<std::tuple<TimePoint, PackedId, Gate*>> shut;                             // by opening and head
        std::set<Gate*> deserted;
        LevelOrder order;

        auto& open_at(Level level) { return open.at(static_cast<std::size_t>(level)); }
    };
    struct Queued {
        absl::btree_set<PackedId> ids;
        Gate* gate = nullptr;
        const Account* account = nullptr;  // at that gate
    };
    using Lanes = std::map<Lane, Queued>;

    Line& line_of(const CounterId& counter);
    Gate& gate_of(const std::string& route, const CounterId& counter);
    // The counter's gate on this route, or null.
    Gate* find_gate(const Route& route, const CounterId& counter);
    void drop_if_unused(Line& line);
    // Changes the account, and files it and the line's gates anew.
    static void change_account(Line& line, Account& account, const std::function<void()>& change);
    // These leave the gate to be filed anew.
    static void place(Lanes::value_type& lane, Gate& gate);
    static void unplace(Lanes::value_type& lane);
    // Files the gate anew in its route's indexes. It opens if its head has changed.
    static void reindex(Gate& gate, TimePoint opening);
    static void open_until(Route& route, TimePoint time);
    static bool has_scarce_room(const Gate& gate, TimePoint now);
    std::vector<Candidate> candidates_at(const Gate& gate, TimePoint now, const BusyMail& busy,
                                         std::size_t most_messages);
    // Adds the owner's lanes at the gate, as long as `messages_left` allows.
    void add_candidates(const Gate& gate, const Account* owner, const BusyMail& busy, std::size_t& messages_left,
                        std::vector<Candidate>& candidates);
    void find_gate_to_yield_to(const Route& route, Candidate& candidate);

    std::map<std::string, Route> routes_;
    std::map<CounterId, Line> lines_;
    Lanes lanes_;
    std::set<const Line*> reserves_;  // of the owners whose mail waits under a rule with a reserve
    std::vector<CounterId> new_reserves_;
    TimePoint last_turn_;  // each turn gets a later time than the last
};

}  // namespace mailweir
