// SendmailLog reads Sendmail's log lines into Arrivals. Only mail that a daemon took in passes a milter, so mail from
// the sendmail command counts when it is handed to a daemon.
#pragma once

#include <map>

#include "maillog/arrivals.hpp"

namespace mailweir::maillog {

class SendmailLog {
public:
    explicit SendmailLog(Arrivals& arrivals) : arrivals_(arrivals) {}

    // Returns false if the line is of a kind that matters, but is malformed.
    bool read(const LogLine& line);

private:
    // A login is logged once for its connection, with no queue ID.
    struct Login {
        std::string user;
        std::string client;
        TimePoint used;
    };

    bool read_login(const LogLine& line, std::string_view text);
    bool read_sender(const LogLine& line, std::string_view queue_id, std::string_view text);
    void read_attempt(const LogLine& line, std::string_view queue_id, std::string_view text, Arrival* arrival);
    void read_parts(const LogLine& line, std::string_view text, Arrival& arrival);
    std::string user_of(const LogLine& line, std::string_view client, std::string_view protocol);

    Arrivals& arrivals_;
    std::map<std::pair<std::string, std::string>, Login> logins_;  // by host and process
    TimePoint logins_swept_;
    bool protocol_shows_login_ = false;  // this Sendmail logs proto=ESMTPA after a login; old versions do not
};

}  // namespace mailweir::maillog
