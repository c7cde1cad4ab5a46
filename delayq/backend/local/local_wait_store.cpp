#include "delayq/backend/local/local_wait_store.hpp"

#include "common/storage/record.hpp"

namespace mailweir {
namespace {

Lane lane_in(std::string_view record) {
    try {
        return unpack<Lane>(record);
    } catch (const BadValue& error) {
        throw DamagedDatabase(std::string("a lane of the schedule is unreadable: ") + error.what());
    }
}

}  // namespace

// `place` lists the messages of each lane. A head is the ID of the oldest message in a lane or at a gate. A gate's
// `opening` is 0 while it is open, and `newest` is the latest arrival of mail that has waited for its counter.
const char* const LocalWaitStore::schema = R"(
    CREATE TABLE place (lane INTEGER, message BLOB, PRIMARY KEY (lane, message)) WITHOUT ROWID;
    CREATE TABLE lane (id INTEGER PRIMARY KEY, record BLOB NOT NULL UNIQUE, gate INTEGER NOT NULL, head BLOB);
    CREATE INDEX lane_at_gate ON lane (gate, head);
    CREATE TABLE gate (id INTEGER PRIMARY KEY, route BLOB NOT NULL, rule BLOB NOT NULL, key BLOB NOT NULL,
                       newest INTEGER NOT NULL, opening INTEGER NOT NULL DEFAULT 0, head BLOB,
                       UNIQUE (rule, key, route));
    CREATE INDEX gate_in_turn ON gate (route, opening, head) WHERE head IS NOT NULL;
    CREATE INDEX gate_deserted ON gate (id) WHERE head IS NULL;)";

void LocalWaitStore::join(const Lane& lane, const std::string& id, TimePoint arrived) {
    std::int64_t gate = 0;
    for (const CounterId& counter : lane.counters) gate = gate_of(lane.route, counter, arrived);
    auto row = find(lane);
    if (!row) {
        Rows made = database_.query("INSERT INTO lane (record, gate) VALUES (?, ?) RETURNING id", pack(lane), gate);
        made.next();
        row = {made.number(0), gate};
    }
    database_.run("INSERT OR IGNORE INTO place VALUES (?, ?)", row->id, id);
    refresh(*row);
}

void LocalWaitStore::leave(const Lane& lane, const std::string& id) {
    const auto row = find(lane);
    if (!row) return;
    database_.run("DELETE FROM place WHERE lane = ? AND message = ?", row->id, id);
    refresh(*row);
}

std::optional<Candidate> LocalWaitStore::oldest_at_open_gate(const std::string& route, TimePoint now,
                                                             const Busy& busy) {
    database_.run("UPDATE gate SET opening = 0 WHERE route = ? AND opening BETWEEN 1 AND ? AND head IS NOT NULL", route,
                  now);
    Rows gate = database_.query(
        "SELECT id, rule, key, head FROM gate WHERE route = ? AND opening = 0 AND head IS NOT NULL ORDER BY head",
        route);
    while (gate.next()) {
        if (busy.messages.contains(gate.text(3)) || busy.gates.contains({route, {gate.text(1), gate.text(2)}}))
            continue;
        Rows row = database_.query("SELECT record FROM lane WHERE gate = ? ORDER BY head LIMIT 1", gate.number(0));
        if (!row.next()) continue;
        Candidate candidate{{gate.text(3), lane_in(row.text(0))}};
        if (candidate.turn.lane.counters.size() > 1) candidate.gates = states_of_gates(candidate.turn.lane, busy);
        return candidate;
    }
    return std::nullopt;
}

std::vector<GateState> LocalWaitStore::states_of_gates(const Lane& lane, const Busy& busy) {
    std::vector<GateState> states;
    for (const CounterId& counter : lane.counters) {
        Rows row =
            database_.query("SELECT head FROM gate WHERE rule = ? AND key = ? AND route = ? AND head IS NOT NULL",
                            counter.rule, counter.key, lane.route);
        states.push_back({row.next() ? row.text(0) : "", busy.gates.contains({lane.route, counter})});
    }
    return states;
}

void LocalWaitStore::move_lane(const Turn& turn, const CounterId& counter, std::optional<TimePoint> shut_until) {
    database_.transact([&] {
        const auto row = find(turn.lane);
        if (!row) return;
        const std::int64_t gate = gate_of(turn.lane.route, counter, {});
        if (gate != row->gate) {
            database_.run("UPDATE lane SET gate = ? WHERE id = ?", gate, row->id);
            refresh_gate(row->gate);
            refresh_gate(gate);
        }
        if (shut_until)
            database_.run("UPDATE gate SET opening = ? WHERE id = ? AND head = ?", *shut_until, gate, turn.id);
    });
}

void LocalWaitStore::add_gate(const std::string& route, const CounterId& counter, TimePoint arrived) {
    gate_of(route, counter, arrived);
}

void LocalWaitStore::open(const CounterId& counter) {
    database_.run("UPDATE gate SET opening = 0 WHERE rule = ? AND key = ?", counter.rule, counter.key);
}

void LocalWaitStore::open_all() {
    database_.run("UPDATE gate SET opening = 0 WHERE opening > 0");
}

TimePoint LocalWaitStore::opening_of(const Lane& lane) {
    Rows row =
        database_.query("SELECT opening FROM lane JOIN gate ON gate.id = lane.gate WHERE record = ?", pack(lane));
    return row.next() ? row.time(0) : TimePoint();
}

std::optional<TimePoint> LocalWaitStore::next_opening(const std::string& route) {
    Rows row = database_.query(
        "SELECT opening FROM gate WHERE route = ? AND opening > 0 AND head IS NOT NULL ORDER BY opening LIMIT 1",
        route);
    return row.next() ? std::optional(row.time(0)) : std::nullopt;
}

std::vector<CounterId> LocalWaitStore::open_gates(TimePoint now) {
    std::vector<CounterId> counters;
    Rows row = database_.query("SELECT rule, key FROM gate WHERE opening <= ? AND head IS NOT NULL", now);
    while (row.next()) counters.push_back({row.text(0), row.text(1)});
    return counters;
}

std::vector<DesertedGate> LocalWaitStore::deserted_gates() {
    std::vector<DesertedGate> gates;
    Rows row = database_.query(R"(
        SELECT rule, key, newest,
               EXISTS (SELECT 1 FROM gate WHERE rule = this.rule AND key = this.key AND head IS NOT NULL)
        FROM gate AS this WHERE head IS NULL LIMIT 1000)");
    while (row.next()) gates.push_back({{{row.text(0), row.text(1)}, row.time(2)}, row.number(3) != 0});
    return gates;
}

void LocalWaitStore::forget_gates(const std::vector<DrainedCounter>& counters) {
    database_.transact([&] {
        for (const DrainedCounter& drained : counters)
            database_.run("DELETE FROM gate WHERE rule = ? AND key = ? AND head IS NULL", drained.counter.rule,
                          drained.counter.key);
    });
}

std::optional<LocalWaitStore::LaneRow> LocalWaitStore::find(const Lane& lane) {
    Rows row = database_.query("SELECT id, gate FROM lane WHERE record = ?", pack(lane));
    return row.next() ? std::optional(LaneRow{row.number(0), row.number(1)}) : std::nullopt;
}

std::int64_t LocalWaitStore::gate_of(const std::string& route, const CounterId& counter, TimePoint arrived) {
    Rows row = database_.query(R"(
        INSERT INTO gate (route, rule, key, newest) VALUES (?, ?, ?, ?)
        ON CONFLICT DO UPDATE SET newest = max(newest, excluded.newest) RETURNING id)",
                               route, counter.rule, counter.key, arrived);
    row.next();
    return row.number(0);
}

void LocalWaitStore::refresh(const LaneRow& lane) {
    database_.run("UPDATE lane SET head = (SELECT min(message) FROM place WHERE lane = ?1) WHERE id = ?1", lane.id);
    database_.run("DELETE FROM lane WHERE id = ? AND head IS NULL", lane.id);
    refresh_gate(lane.gate);
}

void LocalWaitStore::refresh_gate(std::int64_t gate) {
    database_.run(R"(
        UPDATE gate SET head = (SELECT min(head) FROM lane WHERE gate = ?1), opening = 0
        WHERE id = ?1 AND head IS NOT (SELECT min(head) FROM lane WHERE gate = ?1))",
                  gate);
}

}  // namespace mailweir
