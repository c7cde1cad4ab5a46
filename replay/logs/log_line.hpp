// A LogLine is a line of syslog, Postfix's own log file or journalctl, split into "TIME HOST PROGRAM[PID]: TEXT". Its
// views point into the text that was parsed.
#pragma once

#include <string>

#include "replay/logs/log_time.hpp"

namespace mailweir::replay {

struct LogLine {
    Stamp stamp;
    std::string_view host;
    std::string_view program;
    std::string_view pid;
    std::string_view text;
    TimePoint time;  // not set by the parser: the file's LogCalendar works it out from the stamp

    // Postfix's programs, such as postfix/submission/smtpd, may begin with any syslog_name, so this looks for the
    // slash.
    [[nodiscard]] bool is_of_postfix() const;
    [[nodiscard]] bool is_of_sendmail() const;
};

// Returns the line without a byte order mark, the zeros that a crash leaves, and blanks at either end. Returns "" for
// journalctl's own remarks.
std::string_view content_of(std::string_view line);

// An entry of `journalctl -o json` as a line of text, or "".
std::string line_from_json(std::string_view entry);

std::optional<LogLine> parse_log_line(std::string_view line);

}  // namespace mailweir::replay
