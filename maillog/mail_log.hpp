// MailLog turns the lines of Postfix and Sendmail into messages. It takes lines from anywhere, in the order of time.
#pragma once

#include "maillog/postfix_log.hpp"
#include "maillog/sendmail_log.hpp"

namespace mailweir::maillog {

class MailLog {
public:
    explicit MailLog(Arrivals& arrivals) : arrivals_(arrivals), postfix_(arrivals), sendmail_(arrivals) {}

    // Returns false if the line is of a kind that matters, but is malformed.
    bool read(const LogLine& line) {
        arrivals_.pass_on_surplus();
        if (line.is_of_mailscanner()) postfix_.read_mailscanner(line);
        if (line.is_of_postfix()) return postfix_.read(line);
        return !line.is_of_sendmail() || sendmail_.read(line);
    }

private:
    Arrivals& arrivals_;
    PostfixLog postfix_;
    SendmailLog sendmail_;
};

}  // namespace mailweir::maillog
