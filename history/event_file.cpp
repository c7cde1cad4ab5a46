#include "history/event_file.hpp"

#include "common/control/page_budget.hpp"

namespace mailweir {
namespace {

// Two processes add records in batches, so times are only nearly in order.
constexpr Duration disorder = std::chrono::minutes(1);

}  // namespace

// AUTOINCREMENT keeps the numbers growing after the file has been emptied.
EventFile::EventFile(const Path& path, Database::Sync sync)
    : database_(path, sync,
                {"CREATE TABLE IF NOT EXISTS event (number INTEGER PRIMARY KEY AUTOINCREMENT, time INTEGER NOT NULL,"
                 "terms BLOB NOT NULL, record BLOB NOT NULL);"},
                Database::Use::shared) {}

std::int64_t EventFile::add(TimePoint time, std::string_view terms, std::string_view record) {
    database_.run("INSERT INTO event (time, terms, record) VALUES (?, ?, ?)", time, terms, record);
    return database_.last_row_id();
}

void EventFile::replace(std::int64_t number, std::string_view record) {
    database_.run("UPDATE event SET record = ? WHERE number = ?", record, number);
}

// It goes in small steps, so that other processes and SQLite's log are not kept waiting.
void EventFile::prune(const Retention& retention, TimePoint now) {
    const auto has_too_old = [&] {
        return database_
            .query("SELECT 1 FROM (SELECT time FROM event ORDER BY number LIMIT 1) WHERE time < ?",
                   now - retention.max_age)
            .next();
    };
    while (has_too_old())
        database_.run("DELETE FROM event WHERE number < (SELECT min(number) + 1000 FROM event) AND time < ?",
                      now - retention.max_age);
    while (database_.size_in_use() > retention.max_size && database_.query("SELECT 1 FROM event").next())
        database_.run("DELETE FROM event WHERE number < (SELECT min(number) + 100 FROM event)");
}

FoundRecords EventFile::find(const EventSlice& slice, std::optional<TimePoint> since,
                             const std::function<bool(const Row&)>& is_wanted) {
    constexpr std::int64_t rows_between_looks_at_clock = 256;
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(500);
    const TimePoint earliest = since.value_or(TimePoint());
    FoundRecords found{.dropped_until = dropped_until()};
    PageBudget budget;
    Rows rows = database_.query("SELECT number, time, terms, record FROM event WHERE number < ? ORDER BY number DESC",
                                slice.before > 0 ? slice.before : INT64_MAX);
    for (std::int64_t seen = 1; rows.next() && rows.time(1) >= earliest - disorder; ++seen) {
        const Row row{rows.time(1), rows.view(2), rows.view(3)};
        const bool is_next = row.time >= earliest && is_wanted(row);
        const bool is_full = found.records.size() == slice.most || budget.is_spent();
        if ((is_next && is_full) ||
            (seen % rows_between_looks_at_clock == 0 && std::chrono::steady_clock::now() > deadline)) {
            found.next = rows.number(0) + 1;
            found.next_time = row.time;
            break;
        }
        if (!is_next) continue;
        found.records.push_back({rows.number(0), row.time, std::string(row.record)});
        budget.spend(row.record);
    }
    return found;
}

void EventFile::visit_since(TimePoint since, const std::function<void(std::string_view record)>& visit) {
    Rows row = database_.query("SELECT time, record FROM event ORDER BY number DESC");
    while (row.next() && row.time(0) >= since - disorder)
        if (row.time(0) >= since) visit(row.view(1));
}

std::optional<TimePoint> EventFile::dropped_until() {
    Rows row = database_.query("SELECT number, time FROM event ORDER BY number LIMIT 1");
    return row.next() && row.number(0) > 1 ? std::optional(row.time(1)) : std::nullopt;
}

}  // namespace mailweir
