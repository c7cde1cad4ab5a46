// Database is a thin layer over SQLite, for one thread. Values are only ever bound, never put into SQL. Errors are
// thrown as DatabaseFault, whose subclasses tell damage from a disk that cannot be written.
#pragma once

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "common/base/file.hpp"
#include "common/base/time.hpp"

struct sqlite3;
struct sqlite3_stmt;

namespace mailweir {

class DatabaseFault : public std::runtime_error {
public:
    explicit DatabaseFault(const std::string& what, Path of = {}) : std::runtime_error(what), file(std::move(of)) {}

    Path file;  // if it was SQLite that found the fault
};

// The file is not a sound database of the expected version.
class DamagedDatabase : public DatabaseFault {
public:
    using DatabaseFault::DatabaseFault;
};

// Its disk is full, read-only or failing.
class UnwritableDatabase : public DatabaseFault {
public:
    using DatabaseFault::DatabaseFault;
};

// The rows of one query. Only one of each SQL text may be alive.
class Rows {
public:
    explicit Rows(sqlite3_stmt* statement);

    bool next();
    [[nodiscard]] bool is_null(int column) const;
    [[nodiscard]] std::int64_t number(int column) const;
    [[nodiscard]] TimePoint time(int column) const { return TimePoint(Duration(number(column))); }
    [[nodiscard]] std::string text(int column) const { return std::string(view(column)); }
    // It is valid until the next row.
    [[nodiscard]] std::string_view view(int column) const;

    void bind(int index, std::int64_t value);
    void bind(int index, std::string_view bytes);
    void bind(int index, std::nullopt_t);
    void bind(int index, Duration value) { bind(index, value.count()); }
    void bind(int index, TimePoint value) { bind(index, value.time_since_epoch()); }
    template <class Value>
    void bind(int index, const std::optional<Value>& value) {
        value ? bind(index, *value) : bind(index, std::nullopt);
    }

private:
    std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)> statement_;
};

class Database {
public:
    enum class Sync : std::uint8_t { on_checkpoint, on_commit };

    // A shared file may be open in several processes, which wait for each other.
    enum class Use : std::uint8_t { exclusive, shared };
    static constexpr const char* in_memory = ":memory:";

    // The first script makes format 1, and each further one turns a format into the next. The file gets those that it
    // has not had, in one transaction.
    Database(const Path& path, Sync sync, const std::vector<std::string>& migrations, Use use = Use::exclusive);

    // Keeps disk space for the log, even while it is closed, so that commits go on when the disk is full.
    void reserve_log();
    // In one transaction.
    void copy_from(Database& source);
    void swap(Database& other) noexcept;
    std::uint64_t size();
    std::uint64_t size_in_use();
    [[nodiscard]] std::int64_t last_row_id() const;
    // Whether the file has been deleted or replaced since it was opened.
    [[nodiscard]] bool has_moved() const;

    // The SQL must be a literal: its address names the prepared statement.
    template <class... Values>
    Rows query(const char* sql, const Values&... values) {
        Rows rows(prepared(sql));
        [[maybe_unused]] int index = 0;
        (rows.bind(++index, values), ...);
        return rows;
    }

    template <class... Values>
    void run(const char* sql, const Values&... values) {
        query(sql, values...).next();
    }

    // Runs the work as one transaction, or as part of the one whose work is running.
    void transact(const std::function<void()>& work);
    // The same, but it shares its commit with later calls of this, and is lost with them if one fails. That commit is
    // made by commit() or the next transact(), and includes any single statement that is run meanwhile.
    void transact_lazily(const std::function<void()>& work);
    void commit();
    void roll_back() noexcept;

private:
    sqlite3_stmt* prepared(const char* sql);
    void execute(const std::string& script);
    [[nodiscard]] bool in_transaction() const;

    std::unique_ptr<sqlite3, int (*)(sqlite3*)> connection_;
    std::unordered_map<const char*, std::unique_ptr<sqlite3_stmt, int (*)(sqlite3_stmt*)>> statements_;
    bool is_at_work_ = false;
};

}  // namespace mailweir
