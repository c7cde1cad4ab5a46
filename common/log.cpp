#include "common/log.hpp"

#include <spdlog/logger.h>
#include <spdlog/sinks/stdout_sinks.h>

#include "common/text.hpp"

namespace mailweir {
namespace {

spdlog::logger& logger() {
    static spdlog::logger instance = [] {
        spdlog::logger made("mailweir", std::make_shared<spdlog::sinks::stderr_sink_mt>());
        made.set_pattern("%Y-%m-%dT%H:%M:%S.%eZ %l %v", spdlog::pattern_time_type::utc);
        return made;
    }();
    return instance;
}

spdlog::level::level_enum spdlog_level(LogLevel level) {
    if (level == LogLevel::info) return spdlog::level::info;
    return level == LogLevel::warning ? spdlog::level::warn : spdlog::level::err;
}

std::string log_value(std::string_view value) {
    std::string safe = in_quotes(value);
    const bool plain = safe.size() == value.size() + 2 && value.find(' ') == std::string_view::npos;
    return plain ? std::string(value) : safe;
}

}  // namespace

void set_log_level(LogLevel level) {
    logger().set_level(spdlog_level(level));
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

Log Log::about(std::string_view queue_id) const {
    return Log(lead_ + ": " + (queue_id.empty() ? "NOQUEUE" : log_value(queue_id)));
}

void Log::write(LogLevel level, std::string_view action, const LogFields& fields) const {
    if (logger().should_log(spdlog_level(level)))
        logger().log(spdlog_level(level), "{}: {}", lead_, format_log_fields(action, fields));
}

}  // namespace mailweir
