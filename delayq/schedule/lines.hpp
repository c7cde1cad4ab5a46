// Whose turn it is.
//
// Messages stand in lanes, oldest first. Each lane stands at the gate of one of its counters: the one that last had no
// room for it. A gate is shut until the limiter expects room for its oldest message, and opens early only if another
// becomes the oldest. The turn goes to the oldest message at an open gate.
//
// So there is one timer for each waiting key. When another counter stops a lane, the lane moves as a whole, and a
// message changes lanes only when a counter holds it for the first time: no step takes longer for a longer backlog.
#pragma once

#include <set>

#include "delayq/schedule/database.hpp"
#include "delayq/schedule/entry.hpp"

namespace mailweir {

struct Turn {
    std::string id;
    Lane lane;
};

// What is being delivered now. Nothing else of these counters or messages gets a turn.
struct Busy {
    std::set<std::pair<std::string, CounterId>> gates;  // by route
    std::set<std::string> messages;
};

class Lines {
public:
    static const char* const schema;

    explicit Lines(Database& database) : database_(database) {}

    void join(const Lane& lane, const std::string& id, TimePoint arrived);
    void leave(const Lane& lane, const std::string& id);

    std::optional<Turn> next_turn(const std::string& route, TimePoint now, const Busy& busy);
    // The counter has no room for the message until then.
    void wait(const Turn& turn, const CounterId& counter, TimePoint until);
    // The limiter has marked the counter for mail of this age, so ended() must tell of it some day.
    void note_mark(const std::string& route, const CounterId& counter, TimePoint arrived);
    void open(const CounterId& counter);
    void open_all();

    // When the lane's gate opens; long ago if it is open.
    TimePoint opening_of(const Lane& lane);
    std::optional<TimePoint> next_opening(const std::string& route);
    // The counters that may have room, and whose mail is still here.
    std::vector<CounterId> overdue(TimePoint now);
    // Some counters that no lane stands at any more. They are told again until they are forgotten.
    std::vector<LineEnd> ended();
    void forget(const std::vector<LineEnd>& ends);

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
