// A line as syslog, Postfix's own log file or journalctl has it: "TIME HOST PROGRAM[PID]: TEXT".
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
    TimePoint time;  // left to the file's calendar

    // Its names, such as postfix/submission/smtpd, may begin with any syslog_name.
    [[nodiscard]] bool is_of_postfix() const;
    [[nodiscard]] bool is_of_sendmail() const;
};

// Without a byte order mark, the zeros that a crash leaves, and blanks at either end. Empty for journalctl's remarks.
std::string_view content_of(std::string_view line);

// An entry of `journalctl -o json` as a line of text, or "".
std::string line_from_json(std::string_view entry);

std::optional<LogLine> parse_log_line(std::string_view line);

}  // namespace mailweir::replay
