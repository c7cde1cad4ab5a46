// A LogLine is one line of a log, split into "TIME HOST PROGRAM[PID]: TEXT" and freed of what syslog, the journal or a
// container's runtime has wrapped it in. The parser keeps no state, and knows nothing of files.
#pragma once

#include <string>

#include "maillog/log_time.hpp"

namespace mailweir::maillog {

struct LogLine {
    Stamp stamp;
    std::string_view host;
    std::string_view program;  // "" for syslog's own remarks
    std::string_view pid;
    std::string_view text;
    TimePoint time;  // not set by the parser: a LogCalendar works it out from the stamp

    // Postfix's programs, such as postfix/submission/smtpd, may begin with any syslog_name, so this looks for the
    // slash. Some loggers cut the name there.
    [[nodiscard]] bool is_of_postfix() const;
    [[nodiscard]] bool is_of_sendmail() const;
    [[nodiscard]] bool is_of_mailscanner() const;
    [[nodiscard]] bool is_of_mail() const { return is_of_postfix() || is_of_sendmail() || is_of_mailscanner(); }
};

// Whether it is blank, or one of journalctl's own remarks.
bool says_nothing(std::string_view line);

// The views of the result point into `line`, which may be rewritten.
std::optional<LogLine> parse_log_line(std::string& line);

}  // namespace mailweir::maillog
