#include "maillog/log_line.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "common/base/text.hpp"
#include "maillog/log_text.hpp"

namespace mailweir::maillog {
namespace {

std::string_view content_of(std::string_view text) {
    take(text, "\xEF\xBB\xBF");
    return trim(text);
}

// docker compose and grep add them.
void remove_colours(std::string& line) {
    constexpr std::string_view lead = "\x1b[";
    for (auto start = line.find(lead); start != std::string::npos; start = line.find(lead, start)) {
        const auto end = line.find_first_not_of("0123456789;", start + lead.size());
        if (end != std::string::npos && (line[end] == 'm' || line[end] == 'K'))
            line.erase(start, end + 1 - start);
        else
            ++start;
    }
}

// The journal gives text that is not printable UTF-8 as an array of bytes.
std::string json_field(const nlohmann::json& entry, const char* name) {
    const auto field = entry.find(name);
    if (field == entry.end()) return "";
    if (field->is_string()) return field->get<std::string>();
    std::string text;
    for (const nlohmann::json& byte : *field)
        if (byte.is_number_unsigned()) text += byte.get<char>();
    return text;
}

// An entry of `journalctl -o json` or of Docker's json-file, as those programs would print it.
std::string line_from_json(std::string_view text) {
    constexpr std::uint64_t million = 1'000'000;
    const auto entry = nlohmann::json::parse(text, nullptr, false);
    const auto time = parse_number(json_field(entry, "__REALTIME_TIMESTAMP"));
    std::string line = !time ? fmt::format("{} {}", json_field(entry, "time"), json_field(entry, "log"))
                             : fmt::format("{}.{:06} {} {}[{}]: {}", *time / million, *time % million,
                                           json_field(entry, "_HOSTNAME"), json_field(entry, "SYSLOG_IDENTIFIER"),
                                           json_field(entry, "_PID"), json_field(entry, "MESSAGE"));
    line.resize(std::min(line.find_first_of("\r\n"), line.size()));
    return line;
}

// A bare number is a time only at the start of a line: elsewhere it may be a name.
std::optional<Stamp> take_leading_stamp(std::string_view& text, bool starts_line) {
    std::string_view rest = text;
    const auto stamp = take_stamp(rest);
    if (!stamp || !rest.starts_with(' ') || (!starts_line && text.find(':') > text.size() - rest.size()))
        return std::nullopt;
    take_word(rest);
    text = rest;
    return stamp;
}

bool starts_another_line(std::string_view text) {
    const bool has_priority = text.size() > 1 && text[0] == '<' && is_digit(text[1]);
    return has_priority || take_leading_stamp(text, false);
}

void skip_structured_data(std::string_view& text) {
    bool quoted = false;
    std::size_t end = 0;
    for (int depth = 0; end < text.size() && (depth > 0 || text[end] != ' '); ++end) {
        if (text[end] == '\\')
            ++end;
        else if (text[end] == '"')
            quoted = !quoted;
        else if (!quoted && text[end] == '[')
            ++depth;
        else if (!quoted && text[end] == ']')
            --depth;
    }
    text.remove_prefix(std::min(end, text.size()));
}

// RFC 5424: HOST PROGRAM PID MSGID [DATA] TEXT
LogLine with_structured_header(const Stamp& stamp, std::string_view text) {
    const auto take_field = [&] {
        const std::string_view word = take_word(text);
        return word == "-" ? "" : word;
    };
    LogLine line{.stamp = stamp, .host = take_field(), .program = take_field(), .pid = take_field()};
    take_word(text);
    skip_structured_data(text);
    line.text = content_of(trim(text));
    return line;
}

// HOST PROGRAM[PID]: TEXT. Some logs have no host, and some have a facility beside it. If no program comes before the
// end or another line, the line has only its text.
LogLine with_plain_header(const Stamp& stamp, std::string_view text) {
    LogLine line{.stamp = stamp, .text = text};
    for (int words = 0; words < 3; ++words) {
        if (starts_another_line(text)) return {.stamp = stamp, .text = text};
        std::string_view word = take_word(text);
        if (!word.ends_with(':')) {
            if (line.host.empty()) line.host = word;
            continue;
        }
        word.remove_suffix(1);
        line.program = word.substr(0, word.find('['));
        line.pid = word.substr(line.program.size());
        if (take(line.pid, "[") && line.pid.ends_with(']')) line.pid.remove_suffix(1);
        line.text = text;
        break;
    }
    return line;
}

// Skips what stands before the stamp: syslog's "<22>", the "postfix-1  | " of docker compose, or grep's file name.
std::optional<LogLine> first_line_in(std::string_view whole) {
    constexpr std::size_t max_prefix = 200;
    // After a quote the line is a field of something else, and would end with the other quote.
    for (std::size_t start = 0; start < std::min(whole.size(), max_prefix) && whole[start] != '"'; ++start) {
        const std::string_view prefix = whole.substr(0, start);
        if (start > 0 && std::string_view(" \t>:|").find(prefix.back()) == std::string_view::npos) continue;
        std::string_view text = whole.substr(start);
        if (const auto stamp = take_leading_stamp(text, start == 0))
            return prefix.ends_with(">1 ") ? with_structured_header(*stamp, text) : with_plain_header(*stamp, text);
    }
    return std::nullopt;
}

// A container's line, with a stamp of its own, is the text of the line that its runtime logs.
LogLine unwrapped(const LogLine& outer) {
    auto inner = starts_another_line(outer.text) ? first_line_in(outer.text) : std::nullopt;
    if (!inner) return outer;
    if (outer.stamp.year && !inner->stamp.offset) inner->stamp = outer.stamp;
    if (inner->host.empty()) inner->host = outer.host;
    return *inner;
}

}  // namespace

bool LogLine::is_of_postfix() const {
    return program.starts_with("postfix") || (program.find('/') != std::string_view::npos && !program.starts_with('/'));
}

bool LogLine::is_of_sendmail() const {
    return program.starts_with("sendmail") || program.starts_with("sm-");
}

bool LogLine::is_of_mailscanner() const {
    return equal_ignoring_case(program, "MailScanner");
}

bool says_nothing(std::string_view line) {
    line = content_of(line);
    return line.empty() || line.starts_with("-- ");
}

std::optional<LogLine> parse_log_line(std::string& line) {
    if (content_of(line).starts_with('{')) line = line_from_json(content_of(line));
    remove_colours(line);
    const auto outer = first_line_in(content_of(line));
    if (!outer) return std::nullopt;
    const LogLine parsed = unwrapped(*outer);
    const bool is_syslogs_own = parsed.text.ends_with("-- MARK --") || parsed.text.ends_with(" times");
    if (parsed.program.empty() && !is_syslogs_own) return std::nullopt;
    return parsed;
}

}  // namespace mailweir::maillog
