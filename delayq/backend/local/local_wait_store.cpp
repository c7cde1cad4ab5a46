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
    const std::string record = lane.record();
    auto row = find(record);
    if (!row) {
        database_.run("INSERT INTO lane (record, gate) VALUES (?, ?)", record, gate);
        row = {database_.last_row_id(), gate};
    }
    database_.run("INSERT OR IGNORE INTO place VALUES (?, ?)", row->id, id);
    if (row->head.empty() || id < row->head) refresh(*row);
}

void LocalWaitStore::leave(const Lane& lane, const std::string& id) {
    const auto row = find(lane.record());
    if (!row) return;
    database_.run("DELETE FROM place WHERE lane = ? AND message = ?", row->id, id);
    if (id == row->head) refresh(*row);
}

Front LocalWaitStore::front(const std::string& route, TimePoint now, const BusyMail& busy, FrontSize size) {
    if (const auto opening = next_opening(route); opening && *opening <= now)
        database_.run("UPDATE gate SET opening = 0 WHERE route = ? AND opening BETWEEN 1 AND ? AND head IS NOT NULL",
                      route, now);
    FrontReader reader(busy, size);
    Rows gate = database_.query(
        "SELECT id, rule, key, head FROM gate WHERE route = ? AND opening = 0 AND head IS NOT NULL ORDER BY head",
        route);
    while (gate.next() && reader.wants_gate(gate.text(3))) {
        Rows lane = database_.query("SELECT head, record FROM lane WHERE gate = ? ORDER BY head", gate.number(0));
        while (lane.next() && reader.wants_lane(lane.text(0))) {
            if (reader.is_busy(lane.text(0))) continue;
            Candidate candidate{lane.text(0), lane_in(lane.text(1)), {gate.text(1), gate.text(2)}};
            if (candidate.lane.counters.size() > 1) candidate.heads = heads_of_gates(candidate.lane);
            reader.add(std::move(candidate));
        }
    }
    return std::move(reader.front);
}

std::vector<std::string> LocalWaitStore::heads_of_gates(const Lane& lane) {
    std::vector<std::string> heads;
    for (const CounterId& counter : lane.counters) {
        Rows row =
            database_.query("SELECT head FROM gate WHERE rule = ? AND key = ? AND route = ? AND head IS NOT NULL",
                            counter.rule, counter.key, lane.route);
        heads.push_back(row.next() ? row.text(0) : "");
    }
    return heads;
}

void LocalWaitStore::move_lane(const Lane& lane, const std::string& id, const CounterId& counter,
                               std::optional<Shutting> shutting) {
    database_.transact([&] {
        const auto row = find(lane.record());
        if (!row) return;
        const std::int64_t gate = gate_of(lane.route, counter, {});
        if (gate != row->gate) {
            database_.run("UPDATE lane SET gate = ? WHERE id = ?", gate, row->id);
            refresh_gate(row->gate);
            refresh_gate(gate);
        }
        if (shutting)
            database_.run("UPDATE gate SET opening = ? WHERE id = ? AND (? OR head = ?)", shutting->until, gate,
                          std::int64_t{shutting->forced ? 1 : 0}, id);
    });
}

void LocalWaitStore::add_gate(const std::string& route, const CounterId& counter, TimePoint arrived) {
    gate_of(route, counter, arrived);
}

void LocalWaitStore::open(const CounterId& counter) {
    database_.run("UPDATE gate SET opening = 0 WHERE rule = ? AND key = ?", counter.rule, counter.key);
}

TimePoint LocalWaitStore::opening_of(const Lane& lane) {
    Rows row =
        database_.query("SELECT opening FROM lane JOIN gate ON gate.id = lane.gate WHERE record = ?", lane.record());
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

std::vector<CounterId> LocalWaitStore::shut_gates() {
    std::vector<CounterId> counters;
    Rows row = database_.query("SELECT rule, key FROM gate WHERE opening > 0 AND head IS NOT NULL");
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
            database_.run("DELETE FROM gate WHERE rule = ? AND key = ? AND head IS NULL AND newest <= ?",
                          drained.counter.rule, drained.counter.key, drained.newest);
    });
}

std::optional<LocalWaitStore::LaneRow> LocalWaitStore::find(const std::string& lane_record) {
    Rows row = database_.query("SELECT id, gate, head FROM lane WHERE record = ?", lane_record);
    return row.next() ? std::optional(LaneRow{row.number(0), row.number(1), row.text(2)}) : std::nullopt;
}

std::int64_t LocalWaitStore::gate_of(const std::string& route, const CounterId& counter, TimePoint arrived) {
    Rows row = database_.query("SELECT id, newest FROM gate WHERE rule = ? AND key = ? AND route = ?", counter.rule,
                               counter.key, route);
    if (!row.next()) {
        database_.run("INSERT INTO gate (route, rule, key, newest) VALUES (?, ?, ?, ?)", route, counter.rule,
                      counter.key, arrived);
        return database_.last_row_id();
    }
    const std::int64_t gate = row.number(0);
    if (row.time(1) < arrived) database_.run("UPDATE gate SET newest = ? WHERE id = ?", arrived, gate);
    return gate;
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
