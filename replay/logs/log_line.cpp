#include "replay/logs/log_line.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/base/text.hpp"
#include "replay/logs/log_text.hpp"

namespace mailweir::replay {
namespace {

// The journal gives text that is not printable UTF-8 as an array of bytes.
std::string journal_field(const nlohmann::json& entry, const char* name) {
    const auto field = entry.find(name);
    if (field == entry.end()) return "";
    if (field->is_string()) return field->get<std::string>();
    std::string text;
    for (const nlohmann::json& byte : *field)
        if (byte.is_number_unsigned()) text += byte.get<char>();
    return text;
}

}  // namespace

bool LogLine::is_of_postfix() const {
    return program.find('/') != std::string_view::npos && !program.starts_with('/');
}

bool LogLine::is_of_sendmail() const {
    return program.starts_with("sendmail") || program.starts_with("sm-");
}

std::string_view content_of(std::string_view line) {
    line.remove_prefix(std::min(line.find_first_not_of('\0'), line.size()));
    take(line, "\xEF\xBB\xBF");
    line = trim(line);
    return line.starts_with("-- ") ? "" : line;
}

std::string line_from_json(std::string_view entry) {
    constexpr std::uint64_t million = 1'000'000;
    const auto fields = nlohmann::json::parse(entry, nullptr, false);
    const auto time = parse_number(journal_field(fields, "__REALTIME_TIMESTAMP"));
    if (!time) return "";
    return fmt::format("{}.{:06} {} {}[{}]: {}", *time / million, *time % million, journal_field(fields, "_HOSTNAME"),
                       journal_field(fields, "SYSLOG_IDENTIFIER"), journal_field(fields, "_PID"),
                       journal_field(fields, "MESSAGE"));
}

std::optional<LogLine> parse_log_line(std::string_view line) {
    const auto stamp = take_stamp(line);
    if (!stamp || !line.starts_with(' ')) return std::nullopt;
    take_word(line);
    LogLine parsed{.stamp = *stamp};
    // Some logs have no host, and some have a facility beside it.
    for (int words = 0; words < 3; ++words) {
        std::string_view word = take_word(line);
        if (!word.ends_with(':')) {
            if (parsed.host.empty()) parsed.host = word;
            continue;
        }
        word.remove_suffix(1);
        parsed.program = word.substr(0, word.find('['));
        parsed.pid = word.substr(parsed.program.size());
        parsed.text = line;
        return parsed;
    }
    return std::nullopt;
}

}  // namespace mailweir::replay
