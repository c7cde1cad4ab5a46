// The log has one line for each event, on standard error or in syslog:
//
//   2026-12-25T17:00:00.123Z info milter: 4Xq7Lk0v2Rz: action=hold rule=hourly key=user:alice@example.org
//
// Values are quoted and escaped here, so no caller can forget to. Any thread may write to a log or configure it.
#pragma once

#include <array>
#include <atomic>
#include <concepts>
#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace mailweir {

enum class LogLevel : std::uint8_t { debug, info, warning, error };
enum class LogDestination : std::uint8_t { standard_error, syslog };

// The modules that can have a log level of their own.
constexpr std::array<std::string_view, 4> log_modules{"milter", "delayq", "store", "notify"};

struct LogSettings {
    LogLevel level = LogLevel::info;
    std::map<std::string_view, LogLevel> module_levels;
    LogDestination destination = LogDestination::standard_error;
};

// The settings also apply to Log objects that exist already.
void configure_log(const LogSettings& settings);

// A field with an empty value is left out.
struct LogField {
    LogField(std::string_view field_name, std::string_view text) : name(field_name), value(text) {}
    LogField(std::string_view field_name, std::integral auto number)
        : name(field_name), value(std::to_string(number)) {}

    std::string_view name;
    std::string value;
};
using LogFields = std::vector<LogField>;

LogFields& operator+=(LogFields& fields, const LogFields& more);

// Returns text such as "action=hold rule=hourly".
std::string format_log_fields(std::string_view action, const LogFields& fields);

class Log {
public:
    explicit Log(std::string_view module);

    // Returns a copy whose lines begin with the MTA's queue ID, or with NOQUEUE if that is empty.
    [[nodiscard]] Log about(std::string_view queue_id) const;

    // Ask this before gathering the fields of a debug line.
    [[nodiscard]] bool debugs() const { return *level_ == LogLevel::debug; }

    void write(LogLevel level, std::string_view action, const LogFields& fields) const;
    void debug(std::string_view action, const LogFields& fields) const { write(LogLevel::debug, action, fields); }
    void info(std::string_view action, const LogFields& fields = {}) const { write(LogLevel::info, action, fields); }
    void warning(std::string_view action, const LogFields& fields) const { write(LogLevel::warning, action, fields); }
    void error(std::string_view action, const LogFields& fields) const { write(LogLevel::error, action, fields); }

private:
    std::string prefix_;
    const std::atomic<LogLevel>* level_;
};

}  // namespace mailweir
