// The SharedTable is the record of a shared schedule, in Redis: the entries by their IDs, the latest changes, and the
// leases. The files in lua/ are its other side. Each entry has a version, so a change that another node has overtaken
// throws ScheduleConflict. Any thread may use it, and every method may throw QueueUnavailable.
#pragma once

#include <variant>

#include "delayq/backend/shared/schedule_script.hpp"
#include "delayq/scheduler/schedule.hpp"

namespace mailweir {

class SharedTable {
public:
    enum class Presence : std::uint8_t { known, gone, missing };
    struct Row {
        std::string id;
        std::optional<Entry> entry;
    };
    struct Page {
        std::vector<Entry> entries;  // in no order; one may come again on a later page
        std::string cursor;          // for the next page, and `first_page` at the end
    };
    static constexpr const char* first_page = "0";
    // What has happened since some stamp.
    struct Changes {
        std::optional<std::uint64_t> stamp;  // how far they go; none if Redis no longer knows the first one
        std::vector<std::variant<Row, std::string>> items;  // entries as they are now, and what end_leases() was given
        bool is_all = false;
        std::uint64_t turns_taken = 0;
        BusyMail turns;  // of all nodes
    };

    // The stamps of the last change before one of this node's, and of that one. Both are 0 if nothing has changed.
    struct OwnChange {
        std::uint64_t after = 0;
        std::uint64_t stamp = 0;
    };

    explicit SharedTable(ScheduleScript& script) : script_(script) {}

    // Returns a row for each of the first IDs, up to a number of bytes.
    std::vector<Row> read(const std::vector<std::string>& ids, bool skips_leased = false);
    Page scan(const std::string& cursor);
    // Gives the entry its new version. Returns false if it is ignored, being entered twice or after it has gone.
    bool put(Entry& entry);
    // Unless it is for good, the message may be entered again.
    OwnChange remove(const std::string& id, bool for_good);
    // Ends the time for which a message that was removed for good cannot be entered.
    void reopen(const std::string& id) { script_.run("reopen", {{"id", id}}); }
    // Says for each ID whether it has an entry, has lately left the queue, or neither.
    std::vector<Presence> look_up(const std::vector<std::string>& ids, bool sweeping);
    // Whether Redis has the memory for new mail. All else is done even if it has not.
    bool has_room() { return number_in(script_.run("has_room")) == 1; }
    // Moves some entries of formats 1 and 2 into today's. Returns whether there may be more.
    bool migrate_some();

    // Returns a stamp that all later changes come after.
    std::uint64_t new_stamp() { return number_in(script_.run("new_stamp")); }
    Changes changes_after(std::uint64_t stamp);

    // Gives each turn a lease, unless any node has taken a turn since `turns_taken` was read. Returns what read()
    // would for their messages, or no row if they get none.
    std::vector<Row> lease(std::vector<Turn>& turns, std::uint64_t turns_taken);
    // Leases the message, whatever it waits for. Returns nothing if it is leased already.
    std::optional<Turn> lease_message(const std::string& id);
    // Returns false if the lease has lapsed.
    bool renew_lease(const Turn& turn);
    // The same, and returns the entry. Returns nothing if the lease has lapsed or the entry is gone.
    std::optional<Entry> renew_and_read(const Turn& turn);
    // The news, if there is any, is for the other nodes.
    OwnChange end_leases(const std::vector<Turn>& turns, const std::string& news);

    // A new schedule is not whole until all held mail has been entered. Marking it has no effect if Redis has been
    // emptied again since this object last asked.
    bool is_whole();
    void mark_whole() { script_.run("mark_whole", {{"epoch", epoch_}}); }

private:
    ScheduleScript& script_;
    std::string epoch_;
};

}  // namespace mailweir
