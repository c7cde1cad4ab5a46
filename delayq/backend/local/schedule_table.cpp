#include "delayq/backend/local/schedule_table.hpp"

#include <unordered_map>

#include "common/storage/record.hpp"

namespace mailweir {
namespace {

// `due` and `birth` are the earliest among an entry's parts. The first two scripts leave out what the third drops.
constexpr const char* format_1 = R"(
    CREATE TABLE entry (id BLOB NOT NULL UNIQUE, due INTEGER, birth INTEGER, state BLOB NOT NULL,
                        size INTEGER NOT NULL, arrived INTEGER NOT NULL, record BLOB NOT NULL);
    CREATE TABLE state (clock INTEGER NOT NULL, whole INTEGER NOT NULL);
    INSERT INTO state VALUES (0, 0);)";
// Entries of format 1 get their tags from the rescan that follows each start.
constexpr const char* to_format_2 = "ALTER TABLE state ADD tag_edition BLOB;";
constexpr const char* to_format_3 = R"(
    DROP TRIGGER IF EXISTS entry_added; DROP TRIGGER IF EXISTS entry_removed; DROP TRIGGER IF EXISTS entry_moved;
    DROP INDEX IF EXISTS entry_by_due; DROP INDEX IF EXISTS entry_by_birth; DROP INDEX IF EXISTS entry_by_state;
    DROP TABLE IF EXISTS total; DROP TABLE IF EXISTS tag; DROP TABLE IF EXISTS tagged;
    DROP TABLE IF EXISTS place; DROP TABLE IF EXISTS lane; DROP TABLE IF EXISTS gate;
    CREATE TABLE class (number INTEGER PRIMARY KEY, record BLOB NOT NULL UNIQUE);
    ALTER TABLE entry ADD class INTEGER;
    ALTER TABLE entry ADD signature INTEGER;
    CREATE INDEX entry_summary ON entry (id, signature, class, state, due, birth, size, arrived);)";

constexpr Bytes max_batch_bytes = 1U << 20U;

template <class Record>
Record record_in(const Rows& row) {
    try {
        return unpack<Record>(row.text(0));
    } catch (const BadValue& error) {
        throw DamagedDatabase(std::string("a record of the schedule is unreadable: ") + error.what());
    }
}

std::vector<Entry> batch_of(Rows rows) {
    std::vector<Entry> entries;
    for (Bytes bytes = 0; entries.size() < ScheduleTable::max_entries && bytes < max_batch_bytes && rows.next();) {
        bytes += static_cast<Bytes>(rows.number(1));
        entries.push_back(record_in<Entry>(rows));
    }
    return entries;
}

[[noreturn]] void fail_on_missing_row() {
    throw DamagedDatabase("the schedule has lost a row");
}

}  // namespace

Database ScheduleTable::open(const Path& path) {
    return {path, Database::Sync::on_checkpoint, {format_1, to_format_2, to_format_3}};
}

void ScheduleTable::load_into(ScheduleIndex& index) {
    constexpr std::size_t classes_kept_at_hand = 10000;
    add_missing_classes();
    std::unordered_map<std::int64_t, std::shared_ptr<const MailClass>> classes;
    Rows row = database_.query(
        "SELECT id, class, state, due, birth, size, arrived FROM entry INDEXED BY entry_summary ORDER BY id");
    while (row.next()) {
        if (classes.size() > classes_kept_at_hand) classes.clear();
        std::shared_ptr<const MailClass>& mail_class = classes[row.number(1)];
        if (!mail_class) mail_class = std::make_shared<MailClass>(class_numbered(row.number(1)));
        const std::string id = row.text(0);
        IndexedEntry entry;
        if (id.size() > sizeof(PackedId) || !boost::describe::enum_from_string(row.text(2).c_str(), entry.state))
            throw DamagedDatabase("a row of the schedule is unreadable");
        entry.id = PackedId(id);
        entry.class_number = row.number(1);
        entry.mail_class = mail_class;
        if (!row.is_null(3)) entry.due = row.time(3);
        if (!row.is_null(4)) entry.birth = QueueTime(row.number(4));
        entry.size = static_cast<Bytes>(row.number(5));
        entry.arrived = row.time(6);
        index.change(std::nullopt, entry);
    }
}

void ScheduleTable::add_missing_classes() {
    for (std::string last;;) {
        const std::vector<Entry> entries = batch_of(database_.query(R"(
            SELECT record, length(record) FROM entry INDEXED BY entry_summary WHERE id > ? AND class IS NULL
            ORDER BY id)",
                                                                    last));
        if (entries.empty()) return;
        database_.transact([&] {
            for (const Entry& entry : entries) write(entry, IndexedEntry::of(entry, number_of(MailClass::of(entry))));
        });
        last = entries.back().id();
    }
}

std::optional<StoredEntry> ScheduleTable::read(const std::string& id) {
    Rows row = database_.query("SELECT record, class, length(record) FROM entry WHERE id = ?", id);
    if (!row.next()) return std::nullopt;
    return StoredEntry{record_in<Entry>(row), row.number(1), static_cast<Bytes>(row.number(2))};
}

bool ScheduleTable::contains(const std::string& id) {
    return database_.query("SELECT 1 FROM entry WHERE id = ?", id).next();
}

std::vector<Entry> ScheduleTable::read(const std::vector<PackedId>& ids) {
    std::vector<Entry> entries;
    Bytes bytes = 0;
    for (auto id = ids.begin(); id != ids.end() && bytes < max_batch_bytes; ++id) {
        std::optional<StoredEntry> stored = read(id->text());
        if (!stored) fail_on_missing_row();
        bytes += stored->stored_size;
        entries.push_back(std::move(stored->entry));
    }
    return entries;
}

std::vector<Entry> ScheduleTable::after(const std::string& id) {
    return batch_of(database_.query("SELECT record, length(record) FROM entry WHERE id > ? ORDER BY id", id));
}

std::vector<Entry> ScheduleTable::after(const std::string& id, const Probe& probe) {
    return batch_of(database_.query(R"(
        SELECT record, length(record) FROM entry INDEXED BY entry_summary WHERE id > ? AND signature & ? = ?
        ORDER BY id)",
                                    id, static_cast<std::int64_t>(probe.mask), static_cast<std::int64_t>(probe.bits)));
}

std::string ScheduleTable::newest_id() {
    Rows row = database_.query("SELECT max(id) FROM entry");
    return row.next() ? row.text(0) : "";
}

TimePoint ScheduleTable::arrival_of(const std::string& id) {
    Rows row = database_.query("SELECT arrived FROM entry WHERE id = ?", id);
    if (!row.next()) fail_on_missing_row();
    return row.time(0);
}

std::int64_t ScheduleTable::number_of(const MailClass& mail_class) {
    const std::string record = pack(mail_class);
    if (Rows row = database_.query("SELECT number FROM class WHERE record = ?", record); row.next())
        return row.number(0);
    database_.run("INSERT INTO class (record) VALUES (?)", record);
    return database_.last_row_id();
}

MailClass ScheduleTable::class_numbered(std::int64_t number) {
    Rows row = database_.query("SELECT record FROM class WHERE number = ?", number);
    if (!row.next()) fail_on_missing_row();
    auto mail_class = record_in<MailClass>(row);
    if (std::ranges::any_of(mail_class.lanes, [](const Lane& lane) { return lane.counters.empty(); }))
        throw DamagedDatabase("a lane of the schedule has no counter");
    return mail_class;
}

void ScheduleTable::remove_class(std::int64_t number) {
    database_.run("DELETE FROM class WHERE number = ?", number);
}

void ScheduleTable::write(const Entry& entry, const IndexedEntry& indexed) {
    database_.run(R"(
        INSERT INTO entry (id, due, birth, state, size, arrived, record, class, signature)
        VALUES (?1, ?2, ?3, ?4, ?5, ?6, ?7, ?8, ?9)
        ON CONFLICT DO UPDATE SET due = ?2, birth = ?3, state = ?4, size = ?5, record = ?7, class = ?8, signature = ?9)",
                  entry.id(), indexed.due, indexed.birth, boost::describe::enum_to_string(indexed.state, ""),
                  static_cast<std::int64_t>(indexed.size), indexed.arrived, pack(entry), indexed.class_number,
                  static_cast<std::int64_t>(signature_of(entry.envelope)));
}

void ScheduleTable::remove(const std::string& id) {
    database_.run("DELETE FROM entry WHERE id = ?", id);
}

}  // namespace mailweir
