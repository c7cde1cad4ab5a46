// An EventFile is a list of records in the order in which they were added, of which the oldest are dropped. History and
// audit each have one. Several processes may have it open; an object is for one thread, and throws as Database does.
//
// It has no index, so that a record costs little to add. A search reads each record's terms, newest first.
#pragma once

#include "common/storage/database.hpp"
#include "history/settings.hpp"

namespace mailweir {

// A part of a search, which takes half a second at most, and no more bytes than a PageBudget allows.
struct EventSlice {
    std::int64_t before = 0;  // the last part's `next`, or 0 to begin with the newest
    std::size_t most = 0;
};

class EventFile {
public:
    EventFile(const Path& path, Database::Sync sync);

    void transact(const std::function<void()>& work) { database_.transact(work); }
    [[nodiscard]] bool has_moved() const { return database_.has_moved(); }
    // Returns the record's number.
    std::int64_t add(TimePoint time, std::string_view terms, std::string_view record);
    void replace(std::int64_t number, std::string_view record);
    void prune(const Retention& retention, TimePoint now);

    struct Found {
        std::vector<std::string> records;
        std::int64_t next = 0;  // 0 at the end
    };
    Found find(const EventSlice& slice, const std::function<bool(std::string_view terms)>& is_wanted);
    // Visits the records from that time on, newest first.
    void visit_since(TimePoint since, const std::function<void(std::string_view record)>& visit);
    // Returns the time of the oldest record, if older ones have been dropped.
    std::optional<TimePoint> dropped_until();

private:
    Database database_;
};

}  // namespace mailweir
