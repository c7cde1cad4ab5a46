#include "delayq/backend/local/local_schedule.hpp"

#include "common/storage/record.hpp"
#include "spool/spool_name.hpp"

namespace mailweir {
namespace {

// `due` and `birth` are the earliest among an entry's parts. Triggers keep the totals, so a rollback takes them back
// too.
constexpr std::string_view entry_schema = R"(
    CREATE TABLE entry (id BLOB NOT NULL UNIQUE, due INTEGER, birth INTEGER, state BLOB NOT NULL,
                        size INTEGER NOT NULL, arrived INTEGER NOT NULL, record BLOB NOT NULL);
    CREATE INDEX entry_by_due ON entry (due, id) WHERE due IS NOT NULL;
    CREATE INDEX entry_by_birth ON entry (birth) WHERE birth IS NOT NULL;
    CREATE INDEX entry_by_state ON entry (state, id);
    CREATE TABLE total (state BLOB PRIMARY KEY, messages INTEGER NOT NULL, size INTEGER NOT NULL) WITHOUT ROWID;
    CREATE TRIGGER entry_added AFTER INSERT ON entry BEGIN
        INSERT INTO total VALUES (new.state, 1, new.size)
            ON CONFLICT DO UPDATE SET messages = messages + 1, size = size + new.size;
    END;
    CREATE TRIGGER entry_removed AFTER DELETE ON entry BEGIN
        UPDATE total SET messages = messages - 1, size = size - old.size WHERE state = old.state;
    END;
    CREATE TRIGGER entry_moved AFTER UPDATE OF state ON entry WHEN new.state != old.state BEGIN
        UPDATE total SET messages = messages - 1, size = size - old.size WHERE state = old.state;
        INSERT INTO total VALUES (new.state, 1, new.size)
            ON CONFLICT DO UPDATE SET messages = messages + 1, size = size + new.size;
    END;
    CREATE TABLE state (clock INTEGER NOT NULL, whole INTEGER NOT NULL);
    INSERT INTO state VALUES (0, 0);)";

Entry entry_in(const Rows& row) {
    try {
        return unpack<Entry>(row.text(0));
    } catch (const BadValue& error) {
        throw DamagedDatabase(std::string("an entry of the schedule is unreadable: ") + error.what());
    }
}

// A batch ends at a number of entries or of bytes, so that no step keeps the loop for long.
constexpr std::size_t max_entries = 200;
constexpr Bytes max_bytes = 1U << 20U;

std::vector<Entry> batch_of(Rows rows) {
    std::vector<Entry> entries;
    for (Bytes bytes = 0; entries.size() < max_entries && bytes < max_bytes && rows.next();) {
        bytes += static_cast<Bytes>(rows.number(1));
        entries.push_back(entry_in(rows));
    }
    return entries;
}

}  // namespace

Database LocalSchedule::database_at(const Path& path) {
    // Entries of format 1 get their tags from the rescan that follows each start.
    return {path,
            Database::Sync::on_checkpoint,
            {std::string(entry_schema) + LocalWaitStore::schema,
             std::string(TagIndex::schema) + "ALTER TABLE state ADD tag_edition BLOB;"}};
}

std::optional<Entry> LocalSchedule::get(const std::string& id) {
    const Entry* entry = find(id);
    return entry != nullptr ? std::optional(*entry) : std::nullopt;
}

const Entry* LocalSchedule::find(const std::string& id) {
    if (const Entry* known = cache_.find(id)) return known;
    Rows row = database_.query("SELECT record, length(record) FROM entry WHERE id = ?", id);
    return row.next() ? cache_.add(entry_in(row), static_cast<Bytes>(row.number(1))) : nullptr;
}

void LocalSchedule::noting_rollback(const std::function<void()>& work) {
    try {
        work();
    } catch (...) {
        cache_.clear();
        has_rolled_back_ = true;
        is_lazy_ = false;
        throw;
    }
}

void LocalSchedule::transact(const std::function<void()>& work) {
    noting_rollback([&] { database_.transact(work); });
}

void LocalSchedule::transact_lazily(const std::function<void()>& work) {
    constexpr std::size_t max_uncommitted = 32;
    if (has_rolled_back_) repeat_lost_removals();
    is_lazy_ = true;
    noting_rollback([&] { database_.transact_lazily(work); });
    is_lazy_ = false;
    if (removed_.size() >= max_uncommitted) commit();
}

void LocalSchedule::commit() {
    if (has_rolled_back_) repeat_lost_removals();
    noting_rollback([this] { database_.commit(); });
    removed_.clear();
}

// Their messages are gone, and would be reported as vanished.
void LocalSchedule::repeat_lost_removals() {
    transact([this] {
        for (const std::string& id : removed_) forget({.envelope = {.id = id}});
    });
    removed_.clear();
    has_rolled_back_ = false;
}

bool LocalSchedule::contains(const std::string& id) {
    return database_.query("SELECT 1 FROM entry WHERE id = ?", id).next();
}

void LocalSchedule::put(Entry& entry) {
    if (is_lazy_ && entry.parts.empty()) removed_.push_back(entry.id());
    transact([&] {
        const Entry old = find(entry.id()) != nullptr ? cache_.take(entry.id()) : Entry();
        tags_.change(entry.id(), old.tags, entry.parts.empty() ? std::vector<Tag>() : entry.tags);
        const std::set<Lane> old_lanes = old.lanes();
        const std::set<Lane> new_lanes = entry.lanes();
        for (const Lane& lane : new_lanes)
            if (!old_lanes.contains(lane)) wait_store_.join(lane, entry.id(), entry.envelope.arrived);
        for (const Lane& lane : old_lanes)
            if (!new_lanes.contains(lane)) wait_store_.leave(lane, entry.id());
        if (entry.parts.empty())
            database_.run("DELETE FROM entry WHERE id = ?", entry.id());
        else
            database_.run(
                R"(
                INSERT INTO entry VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7)
                ON CONFLICT DO UPDATE SET due = ?2, birth = ?3, state = ?4, record = ?7)",
                entry.id(), entry.due(), entry.birth(), boost::describe::enum_to_string(counted_state(entry), ""),
                static_cast<std::int64_t>(SpoolName::size_in(entry.file)), entry.envelope.arrived, pack(entry));
    });
}

void LocalSchedule::forget(Entry entry) {
    entry.parts.clear();
    put(entry);
}

std::vector<Entry> LocalSchedule::after(const std::string& id) {
    return batch_of(database_.query("SELECT record, length(record) FROM entry WHERE id > ? ORDER BY id", id));
}

std::vector<Entry> LocalSchedule::due_by(TimePoint now) {
    return batch_of(database_.query("SELECT record, length(record) FROM entry WHERE due <= ? ORDER BY due, id", now));
}

std::vector<Entry> LocalSchedule::born_by(QueueTime time) {
    return batch_of(database_.query("SELECT record, length(record) FROM entry WHERE birth <= ? ORDER BY birth", time));
}

std::vector<Entry> LocalSchedule::after(const std::string& id, const std::vector<Tag>& tags) {
    const auto ids = tags_.after(id, tags, max_entries);
    if (!ids) return after(id);
    std::vector<Entry> entries;
    Bytes bytes = 0;
    for (auto next = ids->begin(); next != ids->end() && bytes < max_bytes; ++next) {
        Rows row = database_.query("SELECT record, length(record) FROM entry WHERE id = ?", *next);
        if (!row.next()) throw DamagedDatabase("the schedule has tags for a message that it does not have");
        bytes += static_cast<Bytes>(row.number(1));
        entries.push_back(entry_in(row));
    }
    return entries;
}

std::uint64_t LocalSchedule::count_with(Tag tag) {
    return tags_.count_with(tag);
}

std::string LocalSchedule::tag_edition() {
    Rows row = database_.query("SELECT tag_edition FROM state");
    return row.next() ? row.text(0) : "";
}

void LocalSchedule::set_tag_edition(const std::string& edition) {
    database_.run("UPDATE state SET tag_edition = ?1 WHERE tag_edition IS NOT ?1", edition);
}

std::string LocalSchedule::newest_id() {
    Rows row = database_.query("SELECT max(id) FROM entry");
    return row.next() ? row.text(0) : "";
}

std::optional<TimePoint> LocalSchedule::next_due() {
    Rows row = database_.query("SELECT due FROM entry WHERE due IS NOT NULL ORDER BY due LIMIT 1");
    return row.next() ? std::optional(row.time(0)) : std::nullopt;
}

Totals LocalSchedule::totals() {
    Totals totals;
    Rows row = database_.query(R"(
        SELECT total.state, messages, total.size, id, arrived
        FROM total CROSS JOIN entry ON id = (SELECT min(id) FROM entry WHERE state = total.state))");
    while (row.next())
        if (MailState state{}; boost::describe::enum_from_string(row.text(0).c_str(), state))
            totals[state] = {static_cast<std::uint64_t>(row.number(1)), static_cast<Bytes>(row.number(2)), row.text(3),
                             row.time(4)};
    return totals;
}

void LocalSchedule::fail_on_stale_turn() const {
    throw DamagedDatabase("the schedule has a turn for a message that is not waiting");
}

void LocalSchedule::advance_clock(Duration elapsed) {
    // With nothing to age it may as well stand still, and spare an idle disk.
    if (!database_.query("SELECT 1 FROM entry WHERE birth IS NOT NULL").next()) return;
    clock_ += elapsed;
    if (clock_ - saved_clock_ < std::chrono::seconds(10)) return;
    database_.run("UPDATE state SET clock = ?", clock_);
    saved_clock_ = clock_;
}

bool LocalSchedule::is_whole() {
    return database_.query("SELECT 1 FROM state WHERE whole").next();
}

void LocalSchedule::mark_whole() {
    database_.run("UPDATE state SET whole = 1");
}

}  // namespace mailweir
