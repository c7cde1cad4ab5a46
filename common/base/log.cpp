#include "common/base/log.hpp"

#include <syslog.h>

#include <algorithm>

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

struct ModuleLevel {
    std::atomic<LogLevel> value = LogLevel::info;
};

// One level for each of log_modules, and a last one for all other modules.
std::array<ModuleLevel, log_modules.size() + 1> levels_in_force;
std::atomic<LogDestination> destination_in_force = LogDestination::standard_error;

std::atomic<LogLevel>& level_of(std::string_view module) {
    return levels_in_force.at(static_cast<std::size_t>(std::ranges::find(log_modules, module) - log_modules.begin()))
        .value;
}

spdlog::logger& logger() {
    static spdlog::logger instance = [] {
        spdlog::logger made("mailweir", std::make_shared<spdlog::sinks::stderr_sink_mt>());
        made.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
        made.set_level(spdlog::level::debug);
        return made;
    }();
    return instance;
}

void write_to_standard_error(LogLevel level, std::string_view line) {
    constexpr std::array levels{spdlog::level::debug, spdlog::level::info, spdlog::level::warn, spdlog::level::err};
    logger().log(levels.at(static_cast<std::size_t>(level)), line);
}

// The level is in the text too, since most syslog files do not show a priority.
void write_to_syslog(LogLevel level, const std::string& line) {
    constexpr std::array<std::pair<int, const char*>, 4> levels{
        {{LOG_DEBUG, "debug"}, {LOG_INFO, "info"}, {LOG_WARNING, "warning"}, {LOG_ERR, "error"}}};
    const auto [priority, name] = levels.at(static_cast<std::size_t>(level));
    ::syslog(priority, "%s %s", name, line.c_str());
}

std::string log_value(std::string_view value) {
    std::string safe = in_quotes(value);
    const bool plain = safe.size() == value.size() + 2 && value.find(' ') == std::string_view::npos;
    return plain ? std::string(value) : safe;
}

}  // namespace

void configure_log(const LogSettings& settings) {
    levels_in_force.back().value = settings.level;
    for (const std::string_view module : log_modules) {
        const auto own = settings.module_levels.find(module);
        level_of(module) = own == settings.module_levels.end() ? settings.level : own->second;
    }
    if (settings.destination == LogDestination::syslog) ::openlog("mailweir", LOG_PID, LOG_MAIL);
    destination_in_force = settings.destination;
}

LogFields& operator+=(LogFields& fields, const LogFields& more) {
    fields.insert(fields.end(), more.begin(), more.end());
    return fields;
}

std::string format_log_fields(std::string_view action, const LogFields& fields) {
    std::string line = fmt::format("action={}", action);
    for (const LogField& field : fields)
        if (!field.value.empty()) line += fmt::format(" {}={}", field.name, log_value(field.value));
    return line;
}

Log::Log(std::string_view module) : prefix_(module), level_(&level_of(module)) {}

Log Log::about(std::string_view queue_id) const {
    Log led = *this;
    led.prefix_ += ": " + (queue_id.empty() ? "NOQUEUE" : log_value(queue_id));
    return led;
}

void Log::write(LogLevel level, std::string_view action, const LogFields& fields) const {
    if (level < *level_) return;
    const std::string line = fmt::format("{}: {}", prefix_, format_log_fields(action, fields));
    if (destination_in_force == LogDestination::syslog)
        write_to_syslog(level, line);
    else
        write_to_standard_error(level, line);
}

}  // namespace mailweir
