// The DeletedStore keeps deleted mail on the disk of the node that has deleted it, for either kind of queue: the spool
// file in spool/deleted, and a record in SQLite. It is apart from the schedule, so nothing that releases or counts mail
// can meet it. The milter may remove a file at any time to make room. Every method may be called from any thread.
#pragma once

#include <mutex>

#include "common/storage/database.hpp"
#include "common/storage/state_dir.hpp"
#include "delayq/protocol/requests.hpp"
#include "spool/spool.hpp"

namespace mailweir {

// It is stored, so its members must keep their names.
struct DeletedMessage {
    Entry entry;  // whose parts are the deleted recipients, as they stood
    std::vector<Deletion> deletions;
    bool has_free_id = false;  // The last of the message has been deleted, and none of it has been restored since.
};
BOOST_DESCRIBE_STRUCT(DeletedMessage, (), (entry, deletions, has_free_id))

class DeletedStore {
public:
    explicit DeletedStore(const StateDir& state) : path_(state.deleted()), spool_(state.spool()) {}

    // Adds the deletion of some of a message's recipients, whose file is given. It may be repeated.
    void keep(const Entry& entry, const Path& file, Deletion deletion);
    // Takes these recipients out, as after a restore. The message goes with its last one.
    void remove(const std::string& id, const RecipientSet& recipients);
    std::optional<DeletedMessage> get(const std::string& id);
    // Returns a batch of the IDs after this one.
    std::vector<std::string> ids_after(const std::string& id);
    [[nodiscard]] Path file_of(const std::string& id) const { return spool_.deleted() / id; }

    // Drops a batch of the mail that was deleted first, as far as that was before this time, or while `lacks_room` says
    // so for the size that is kept. Returns how many.
    std::size_t drop_oldest(TimePoint before, const std::function<bool(Bytes kept)>& lacks_room);
    // Removes the files that have no record, and the records that have no file.
    void tidy();
    [[nodiscard]] Backlog totals() const;

private:
    // These need the lock. The first makes the file only if `creates`, and returns null if there is none.
    Database* database(bool creates);
    std::optional<DeletedMessage> read(const std::string& id);
    void write(const DeletedMessage& message);
    void erase(const std::string& id);

    Path path_;
    Spool spool_;
    std::mutex mutex_;
    std::optional<Database> database_;
    std::atomic<std::uint64_t> messages_ = 0;
    std::atomic<Bytes> size_ = 0;
};

}  // namespace mailweir
