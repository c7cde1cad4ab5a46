#include "delayq/service/deleted_store.hpp"

#include "common/storage/record.hpp"
#include "spool/spool_name.hpp"

namespace mailweir {

// A power loss may undo the last few records. Their mail is then gone, as the operator has asked.
Database* DeletedStore::database(bool creates) {
    if (database_ || (!creates && !std::filesystem::exists(path_))) return database_ ? &*database_ : nullptr;
    const std::vector<std::string> format{
        "CREATE TABLE message (id BLOB PRIMARY KEY, deleted INTEGER NOT NULL, size INTEGER NOT NULL,"
        "record BLOB NOT NULL); CREATE INDEX by_age ON message (deleted, size, id);"};
    try {
        database_.emplace(path_, Database::Sync::on_checkpoint, format);
    } catch (const DamagedDatabase& damage) {
        Log("delayq").error("deleted_lost", {{"reason", damage.what()}});
        for (const char* suffix : {"", "-wal"}) std::filesystem::remove(path_.native() + suffix);
        database_.emplace(path_, Database::Sync::on_checkpoint, format);
    }
    database_->run("PRAGMA secure_delete = FAST");
    Rows sums = database_->query("SELECT count(*), sum(size) FROM message");
    sums.next();
    messages_ = static_cast<std::uint64_t>(sums.number(0));
    size_ = static_cast<Bytes>(sums.number(1));
    return &*database_;
}

std::optional<DeletedMessage> DeletedStore::read(const std::string& id) {
    Database* kept = database(false);
    if (kept == nullptr) return std::nullopt;
    Rows row = kept->query("SELECT record FROM message WHERE id = ?", id);
    return row.next() ? std::optional(unpack<DeletedMessage>(row.view(0))) : std::nullopt;
}

void DeletedStore::write(const DeletedMessage& message) {
    Database& kept = *database(true);
    const std::string& id = message.entry.id();
    const Bytes size = SpoolName::size_in(message.entry.file);
    const bool is_new = !kept.query("SELECT 1 FROM message WHERE id = ?", id).next();
    kept.run("INSERT INTO message VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE SET deleted = ?2, record = ?4", id,
             message.deletions.back().time, static_cast<std::int64_t>(size), pack(message));
    messages_ += is_new ? 1 : 0;
    size_ += is_new ? size : 0;
}

// The file goes first, since a full disk may refuse to change the record.
void DeletedStore::erase(const std::string& id) {
    std::filesystem::remove(file_of(id));
    Rows gone = database(true)->query("DELETE FROM message WHERE id = ? RETURNING size", id);
    while (gone.next()) {
        --messages_;
        size_ -= static_cast<Bytes>(gone.number(0));
    }
}

void DeletedStore::keep(const Entry& entry, const Path& file, Deletion deletion) {
    const std::scoped_lock lock(mutex_);
    DeletedMessage message = read(entry.id()).value_or(DeletedMessage{{.file = entry.file}});
    message.entry.envelope = entry.envelope;
    message.entry.priority = entry.priority;
    message.entry.remove(deletion.recipients);
    for (const auto& [recipients, standing] : entry.parts)
        if (RecipientSet deleted = common_to(recipients, deletion.recipients); !deleted.empty())
            message.entry.parts.push_back({std::move(deleted), standing});
    for (Deletion& earlier : message.deletions) earlier.recipients = without(earlier.recipients, deletion.recipients);
    message.has_free_id = deletion.recipients == entry.recipients();
    message.deletions.push_back(std::move(deletion));

    const Path kept = file_of(entry.id());
    std::error_code error;
    std::filesystem::create_hard_link(file, kept, error);
    // The copy that a shared queue has fetched may be on another file system.
    if (error && error != std::errc::file_exists) std::filesystem::copy_file(file, kept);
    try {
        write(message);
    } catch (const DatabaseFault&) {
        std::filesystem::remove(kept);
        throw;
    }
}

void DeletedStore::remove(const std::string& id, const RecipientSet& recipients) {
    const std::scoped_lock lock(mutex_);
    std::optional<DeletedMessage> message = read(id);
    if (!message) return;
    message->entry.remove(recipients);
    message->has_free_id = false;
    for (Deletion& deletion : message->deletions) deletion.recipients = without(deletion.recipients, recipients);
    std::erase_if(message->deletions, [](const Deletion& deletion) { return deletion.recipients.empty(); });
    message->deletions.empty() ? erase(id) : write(*message);
}

std::optional<DeletedMessage> DeletedStore::get(const std::string& id) {
    const std::scoped_lock lock(mutex_);
    std::optional<DeletedMessage> message = read(id);
    if (!message || std::filesystem::exists(file_of(id))) return message;
    erase(id);
    return std::nullopt;
}

std::vector<std::string> DeletedStore::ids_after(const std::string& id) {
    const std::scoped_lock lock(mutex_);
    std::vector<std::string> ids;
    if (Database* kept = database(false)) {
        Rows rows = kept->query("SELECT id FROM message WHERE id > ? ORDER BY id LIMIT 500", id);
        while (rows.next()) ids.push_back(rows.text(0));
    }
    return ids;
}

std::size_t DeletedStore::drop_oldest(TimePoint before, const std::function<bool(Bytes kept)>& lacks_room) {
    const std::scoped_lock lock(mutex_);
    Database* kept = database(false);
    if (kept == nullptr || messages_ == 0) return 0;
    std::vector<std::pair<std::string, TimePoint>> oldest;
    for (Rows rows = kept->query("SELECT id, deleted FROM message ORDER BY deleted LIMIT 100"); rows.next();)
        oldest.emplace_back(rows.text(0), rows.time(1));
    std::size_t dropped = 0;
    for (const auto& [id, deleted] : oldest) {
        if (deleted > before && !lacks_room(size_)) break;
        erase(id);
        ++dropped;
    }
    return dropped;
}

void DeletedStore::tidy() {
    for (const auto& file : std::filesystem::directory_iterator(spool_.deleted())) {
        const std::scoped_lock lock(mutex_);
        Database* kept = database(false);
        if (kept == nullptr ||
            !kept->query("SELECT 1 FROM message WHERE id = ?", file.path().filename().native()).next())
            std::filesystem::remove(file);
    }
    for (auto ids = ids_after(""); !ids.empty(); ids = ids_after(ids.back()))
        for (const std::string& id : ids)
            if (!std::filesystem::exists(file_of(id))) get(id);
}

Backlog DeletedStore::totals() const {
    return {messages_, size_};
}

}  // namespace mailweir
