// An EventFile is a list of records in the order in which they were added, of which the oldest are dropped. History and
// audit each have one. Several processes may have it open; an object is for one thread, and throws as Database does.
//
// It has no index, so that a record costs little to add. A search reads each record's terms, newest first.
#pragma once

#include <boost/describe/class.hpp>

#include "common/storage/database.hpp"
#include "history/settings.hpp"

namespace mailweir {

// A part of a search, which takes half a second at most, and no more bytes than a PageBudget allows.
struct EventSlice {
    std::int64_t before = 0;  // the last part's `next`, or 0 to begin with the newest
    std::size_t most = 0;
};
BOOST_DESCRIBE_STRUCT(EventSlice, (), (before, most))

struct FoundRecord {
    std::int64_t number = 0;
    TimePoint time;
    std::string record;
};
BOOST_DESCRIBE_STRUCT(FoundRecord, (), (number, time, record))

struct FoundRecords {
    std::vector<FoundRecord> records;  // the newest first
    std::int64_t next = 0;             // 0 at the end
    TimePoint next_time;               // of the newest record that is yet to be searched
    std::optional<TimePoint> dropped_until;
};
BOOST_DESCRIBE_STRUCT(FoundRecords, (), (records, next, next_time, dropped_until))

class EventFile {
public:
    EventFile(const Path& path, Database::Sync sync);

    void transact(const std::function<void()>& work) { database_.transact(work); }
    [[nodiscard]] bool has_moved() const { return database_.has_moved(); }
    // Returns the record's number.
    std::int64_t add(TimePoint time, std::string_view terms, std::string_view record);
    void replace(std::int64_t number, std::string_view record);
    void prune(const Retention& retention, TimePoint now);

    struct Row {
        TimePoint time;
        std::string_view terms;
        std::string_view record;
    };
    FoundRecords find(const EventSlice& slice, std::optional<TimePoint> since,
                      const std::function<bool(const Row&)>& is_wanted);
    // Visits the records from that time on, newest first.
    void visit_since(TimePoint since, const std::function<void(std::string_view record)>& visit);
    // Returns the time of the oldest record, if older ones have been dropped.
    std::optional<TimePoint> dropped_until();

private:
    Database database_;
};

}  // namespace mailweir
