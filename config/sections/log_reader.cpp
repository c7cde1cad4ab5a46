#include "config/sections/log_reader.hpp"

#include "config/keys.hpp"

namespace mailweir {
namespace {

LogLevel read_log_level(const Value& value) {
    return value.choice<LogLevel>({{"debug", LogLevel::debug},
                                   {"info", LogLevel::info},
                                   {"warning", LogLevel::warning},
                                   {"error", LogLevel::error}});
}

}  // namespace

LogSettings read_log(const Table& file) {
    const Table table = file.table("log", keys_of("log"));
    LogSettings settings;
    if (const auto value = table["level"]) settings.level = read_log_level(*value);
    for (const std::string_view module : log_modules)
        if (const auto value = table[module]) settings.module_levels[module] = read_log_level(*value);
    if (const auto value = table["to"])
        settings.destination = value->choice<LogDestination>(
            {{"stderr", LogDestination::standard_error}, {"syslog", LogDestination::syslog}});
    return settings;
}

}  // namespace mailweir
