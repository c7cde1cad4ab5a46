// Reads the result of a query on an SQLite database, and leaves the database's folder as it was.
//
// That takes care in WAL mode. The last connection to close removes the files -wal and -shm, and the next to open makes
// them again, even if it only reads. Made by mailweir, they would be files that the database's owner cannot write. So
// SQLite reads through them only if they are there. If they are not, all that has been committed is in the main file,
// which is read by itself.
#include <fcntl.h>
#include <unistd.h>

#include <chrono>
#include <memory>
#include <optional>
#include <thread>

#include <fmt/format.h>
#include <sqlite3.h>

#include "common/base/failure.hpp"
#include "common/base/file.hpp"
#include "common/base/text.hpp"
#include "sources/readers/readers.hpp"

namespace mailweir {
namespace {

constexpr std::chrono::milliseconds patience_for_owner(5000);

// Returns whether the condition came true in time.
template <class Condition>
bool wait_for_owner(Condition condition) {
    const auto deadline = std::chrono::steady_clock::now() + patience_for_owner;
    while (!condition()) {
        if (std::chrono::steady_clock::now() > deadline) return false;
        std::this_thread::sleep_for(std::chrono::milliseconds(5));
    }
    return true;
}

// Takes the lock that each of SQLite's readers has. It stops no write in WAL mode, but while it is held, nobody can
// remove -wal and -shm. It belongs to the descriptor, so SQLite's closing of the same file does not end it.
bool take_shared_lock(const Descriptor& database) {
    struct flock shared_bytes{.l_type = F_RDLCK, .l_whence = SEEK_SET, .l_start = 0x40000002, .l_len = 510};
    return ::fcntl(database.get(), F_OFD_SETLK, &shared_bytes) == 0;
}

bool is_in_wal_mode(const Descriptor& database) {
    constexpr off_t place_of_read_version = 19;
    char version = 0;
    return ::pread(database.get(), &version, 1, place_of_read_version) == 1 && version == 2;
}

std::string uri_of(const Path& database) {
    std::string uri = "file://";
    for (const char c : database.native())
        uri += is_word({&c, 1}, "/") ? std::string(1, c) : fmt::format("%{:02X}", static_cast<unsigned char>(c));
    return uri;
}

SourceTable query_sqlite(const std::string& uri, const SourceSettings& source) {
    sqlite3* database = nullptr;
    const int opened = ::sqlite3_open_v2(uri.c_str(), &database, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, nullptr);
    const std::unique_ptr<sqlite3, int (*)(sqlite3*)> owned_database(database, ::sqlite3_close);
    ::sqlite3_busy_timeout(database, static_cast<int>(patience_for_owner.count()));
    sqlite3_stmt* statement = nullptr;
    const char* rest = nullptr;
    if (opened != SQLITE_OK || ::sqlite3_prepare_v2(database, source.query.c_str(), -1, &statement, &rest) != SQLITE_OK)
        throw BadValue(::sqlite3_errmsg(database));
    const std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> owned_statement(statement, ::sqlite3_finalize);
    const int columns = ::sqlite3_column_count(statement);
    if (columns == 0 || !trim(rest).empty()) throw BadValue("the query must be one SELECT");

    std::vector<std::string> cells;
    cells.reserve(static_cast<std::size_t>(columns));
    for (int column = 0; column < columns; ++column) cells.emplace_back(::sqlite3_column_name(statement, column));
    TableBuilder builder(cells);
    int result = ::sqlite3_step(statement);
    for (std::uint32_t number = 1; result == SQLITE_ROW; result = ::sqlite3_step(statement), ++number) {
        cells.clear();
        for (int column = 0; column < columns; ++column) {
            const auto* const text = reinterpret_cast<const char*>(::sqlite3_column_text(statement, column));
            cells.emplace_back(text != nullptr ? text : "");
        }
        builder.add(number, cells);
    }
    if (result != SQLITE_DONE) throw BadValue(::sqlite3_errmsg(database));
    return std::move(builder.table);
}

// Returns nothing if the database is open elsewhere, or has been opened during the read: a checkpoint may then have
// changed the main file. The caller must hold the shared lock.
std::optional<SourceTable> query_main_file(const Path& database, const SourceSettings& source) {
    const auto has_log = [&] { return std::filesystem::exists(database.native() + "-wal"); };
    if (has_log()) return std::nullopt;
    try {
        SourceTable table = query_sqlite(uri_of(database) + "?immutable=1", source);
        if (!has_log()) return table;
    } catch (const BadValue&) {
        if (!has_log()) throw;
    }
    return std::nullopt;
}

}  // namespace

SourceTable read_sqlite(const SourceSettings& source) {
    // SQLite keeps the other files beside the target of a symbolic link.
    const Path database = std::filesystem::weakly_canonical(std::filesystem::absolute(source.path));
    const Descriptor file(::open(database.c_str(), O_RDONLY | O_CLOEXEC));
    if (!file) throw_errno("open", source.path);
    if (!is_in_wal_mode(file)) return query_sqlite(uri_of(database), source);

    if (!wait_for_owner([&] { return take_shared_lock(file); })) throw BadValue("database is locked");
    if (auto table = query_main_file(database, source)) return std::move(*table);
    if (!wait_for_owner([&] { return std::filesystem::exists(database.native() + "-shm"); }))
        throw BadValue("the database has a -wal file but no -shm file, which its owner makes when it next opens it");
    return query_sqlite(uri_of(database), source);
}

}  // namespace mailweir
