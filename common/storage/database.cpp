#include "common/storage/database.hpp"

#include <fcntl.h>

#include <fmt/format.h>
#include <sqlite3.h>

namespace mailweir {
namespace {

void check_sqlite(sqlite3* connection, int code) {
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE) return;
    const char* name = sqlite3_db_filename(connection, "main");
    const std::string file = name != nullptr ? name : "";
    const std::string what = fmt::format("{}: {}", file.empty() ? "SQLite" : file, sqlite3_errmsg(connection));
    if (code == SQLITE_CORRUPT || code == SQLITE_NOTADB) throw DamagedDatabase(what, file);
    if (code == SQLITE_FULL || code == SQLITE_IOERR || code == SQLITE_CANTOPEN || code == SQLITE_READONLY)
        throw UnwritableDatabase(what, file);
    throw std::runtime_error(what);
}

void check_sqlite(sqlite3_stmt* statement, int code) {
    check_sqlite(sqlite3_db_handle(statement), code);
}

}  // namespace

Rows::Rows(sqlite3_stmt* statement) : statement_(statement, sqlite3_reset) {}

bool Rows::next() {
    const int code = sqlite3_step(statement_.get());
    check_sqlite(statement_.get(), code);
    return code == SQLITE_ROW;
}

bool Rows::is_null(int column) const {
    return sqlite3_column_type(statement_.get(), column) == SQLITE_NULL;
}

std::int64_t Rows::number(int column) const {
    return sqlite3_column_int64(statement_.get(), column);
}

std::string_view Rows::view(int column) const {
    const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
    return {bytes, bytes + sqlite3_column_bytes(statement_.get(), column)};
}

void Rows::bind(int index, std::int64_t value) {
    check_sqlite(statement_.get(), sqlite3_bind_int64(statement_.get(), index, value));
}

// Always as a blob, since senders' text need not be UTF-8.
void Rows::bind(int index, std::string_view bytes) {
    check_sqlite(statement_.get(), sqlite3_bind_blob64(statement_.get(), index, bytes.empty() ? "" : bytes.data(),
                                                       bytes.size(), SQLITE_TRANSIENT));
}

void Rows::bind(int index, std::nullopt_t) {
    check_sqlite(statement_.get(), sqlite3_bind_null(statement_.get(), index));
}

Database::Database(const Path& path, Sync sync, const std::vector<std::string>& migrations, Use use)
    : connection_(nullptr, sqlite3_close) {
    sqlite3* opened = nullptr;
    const int code = sqlite3_open_v2(path.c_str(), &opened,
                                     SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, nullptr);
    connection_.reset(opened);
    if (code != SQLITE_OK) throw UnwritableDatabase(fmt::format("{}: {}", path.native(), sqlite3_errstr(code)), path);
    constexpr int patience_ms = 5000;
    if (use == Use::shared) sqlite3_busy_timeout(opened, patience_ms);
    // The cache is in kB.
    execute(use == Use::shared ? "PRAGMA cache_size = -256"
                               : "PRAGMA locking_mode = EXCLUSIVE; PRAGMA cache_size = -8192");
    // If two processes make a file at once, SQLite refuses one of them without waiting.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(patience_ms);
    int switched = SQLITE_OK;
    while ((switched = sqlite3_exec(opened, "PRAGMA journal_mode = WAL", nullptr, nullptr, nullptr)) == SQLITE_BUSY &&
           use == Use::shared && std::chrono::steady_clock::now() < deadline)
        sqlite3_sleep(1);
    check_sqlite(opened, switched);
    execute(fmt::format("PRAGMA synchronous = {}", sync == Sync::on_commit ? "FULL" : "NORMAL"));

    const std::size_t version = [&] {
        Rows row = query("PRAGMA user_version");
        return row.next() ? static_cast<std::size_t>(row.number(0)) : 0;
    }();
    if (version > migrations.size())
        throw DamagedDatabase(fmt::format("{} has format {}, and this mailweir knows only up to {}", path.native(),
                                          version, migrations.size()));
    if (version == migrations.size()) return;
    transact([&] {
        for (std::size_t done = version; done < migrations.size(); ++done) execute(migrations[done]);
        execute(fmt::format("PRAGMA user_version = {}", migrations.size()));
    });
    if (path != in_memory) sync_directory(path.parent_path());
}

std::int64_t Database::last_row_id() const {
    return sqlite3_last_insert_rowid(connection_.get());
}

bool Database::has_moved() const {
    int moved = 0;
    sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_HAS_MOVED, &moved);
    return moved != 0;
}

void Database::reserve_log() {
    constexpr off_t past_a_checkpoint = 5 << 20;  // SQLite begins the log anew after 1,000 pages of 4 kB
    int keep = 1;
    sqlite3_file_control(connection_.get(), "main", SQLITE_FCNTL_PERSIST_WAL, &keep);
    const char* log = sqlite3_filename_wal(sqlite3_db_filename(connection_.get(), "main"));
    // Where this fails, there is only no reserve.
    if (const Descriptor file(::open(log, O_WRONLY | O_CLOEXEC)); file)
        std::ignore = ::fallocate(file.get(), FALLOC_FL_KEEP_SIZE, 0, past_a_checkpoint);
}

void Database::copy_from(Database& source) {
    sqlite3_backup* copy = sqlite3_backup_init(connection_.get(), "main", source.connection_.get(), "main");
    if (copy == nullptr) throw std::runtime_error(sqlite3_errmsg(connection_.get()));
    const int code = sqlite3_backup_step(copy, -1);
    sqlite3_backup_finish(copy);
    check_sqlite(connection_.get(), code & 0xFF);  // only here can a code be an extended one
}

void Database::swap(Database& other) noexcept {
    connection_.swap(other.connection_);
    statements_.swap(other.statements_);
}

std::uint64_t Database::size() {
    Rows row = query("SELECT page_count * page_size FROM pragma_page_count, pragma_page_size");
    return row.next() ? static_cast<std::uint64_t>(row.number(0)) : 0;
}

std::uint64_t Database::size_in_use() {
    Rows row = query(
        "SELECT (page_count - freelist_count) * page_size FROM pragma_page_count, pragma_freelist_count, "
        "pragma_page_size");
    return row.next() ? static_cast<std::uint64_t>(row.number(0)) : 0;
}

void Database::transact(const std::function<void()>& work) {
    if (is_at_work_) return work();
    commit();
    transact_lazily(work);
    commit();
}

void Database::transact_lazily(const std::function<void()>& work) {
    if (is_at_work_) return work();
    if (!in_transaction()) run("BEGIN IMMEDIATE");
    is_at_work_ = true;
    try {
        work();
    } catch (...) {
        roll_back();
        throw;
    }
    is_at_work_ = false;
}

void Database::commit() {
    try {
        if (in_transaction()) run("COMMIT");
    } catch (...) {
        roll_back();
        throw;
    }
}

void Database::roll_back() noexcept {
    is_at_work_ = false;
    if (in_transaction()) sqlite3_exec(connection_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

sqlite3_stmt* Database::prepared(const char* sql) {
    if (const auto known = statements_.find(sql); known != statements_.end()) return known->second.get();
    sqlite3_stmt* statement = nullptr;
    check_sqlite(connection_.get(),
                 sqlite3_prepare_v3(connection_.get(), sql, -1, SQLITE_PREPARE_PERSISTENT, &statement, nullptr));
    statements_.try_emplace(sql, statement, sqlite3_finalize);
    return statement;
}

void Database::execute(const std::string& script) {
    check_sqlite(connection_.get(), sqlite3_exec(connection_.get(), script.c_str(), nullptr, nullptr, nullptr));
}

bool Database::in_transaction() const {
    return sqlite3_get_autocommit(connection_.get()) == 0;
}

}  // namespace mailweir
