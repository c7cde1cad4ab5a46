#include "delayq/backend/local/decisions.hpp"

#include "common/storage/record.hpp"

namespace mailweir {

Decisions::Decisions(const Path& path)
    : database_(path, Database::Sync::on_commit, {R"(
          CREATE TABLE switch (name TEXT PRIMARY KEY) WITHOUT ROWID;
          CREATE TABLE decision (message BLOB PRIMARY KEY, record BLOB NOT NULL) WITHOUT ROWID;)"}),
      paused_(database_.query("SELECT 1 FROM switch WHERE name = 'paused'").next()) {
    database_.reserve_log();
}

void Decisions::set_paused(bool paused) {
    database_.run(paused ? "INSERT OR IGNORE INTO switch VALUES ('paused')"
                         : "DELETE FROM switch WHERE name = 'paused'");
    paused_ = paused;
}

Decision Decisions::on(const std::string& id) {
    Rows row = database_.query("SELECT record FROM decision WHERE message = ?", id);
    return row.next() ? unpack<Decision>(row.text(0)) : Decision();
}

void Decisions::record(const std::string& id, const Decision& decision) {
    if (decision == Decision())
        database_.run("DELETE FROM decision WHERE message = ?", id);
    else
        database_.run("INSERT OR REPLACE INTO decision VALUES (?, ?)", id, pack(decision));
}

}  // namespace mailweir
