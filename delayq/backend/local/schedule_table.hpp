// The ScheduleTable is the record of a local schedule, in SQLite: a row for each entry, and one for each class of mail.
// It finds entries only by ID and by signature. Each row repeats what the ScheduleIndex needs, so that a start reads no
// entry. Every method may throw DatabaseFault.
#pragma once

#include "common/storage/database.hpp"
#include "delayq/scheduler/schedule_index.hpp"

namespace mailweir {

struct StoredEntry {
    Entry entry;
    std::int64_t class_number = 0;
    Bytes stored_size = 0;
};

class ScheduleTable {
public:
    // A batch ends at a number of entries or of bytes, so that no step keeps the loop for long.
    static constexpr std::size_t max_entries = 200;

    // Creates the tables, or brings those of an earlier format up to date.
    static Database open(const Path& path);

    explicit ScheduleTable(Database& database) : database_(database) {}

    // Tells the index of every entry.
    void load_into(ScheduleIndex& index);

    std::optional<StoredEntry> read(const std::string& id);
    bool contains(const std::string& id);
    // Each of these returns one batch. The IDs must be in the table.
    std::vector<Entry> read(const std::vector<PackedId>& ids);
    std::vector<Entry> after(const std::string& id);
    std::vector<Entry> after(const std::string& id, const Probe& probe);
    // Returns "" if there is no entry.
    std::string newest_id();
    TimePoint arrival_of(const std::string& id);

    // Adds the class if it is new. Its number may be given to another once it has been removed.
    std::int64_t number_of(const MailClass& mail_class);
    void remove_class(std::int64_t number);
    void write(const Entry& entry, const IndexedEntry& indexed);
    void remove(const std::string& id);

private:
    // Formats 1 and 2 had no classes. This goes on where it was, should a crash stop it.
    void add_missing_classes();
    MailClass class_numbered(std::int64_t number);

    Database& database_;
};

}  // namespace mailweir
