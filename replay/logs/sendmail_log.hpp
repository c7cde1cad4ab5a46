// What Sendmail's lines say of a message. Only mail that a daemon took in passes a milter; that of the sendmail command
// does when it is handed to one.
#pragma once

#include <map>

#include "replay/logs/arrivals.hpp"

namespace mailweir::replay {

class SendmailLog {
public:
    explicit SendmailLog(Arrivals& arrivals) : arrivals_(arrivals) {}

    // False if the line is of a kind that matters, but malformed.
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
    void read_attempt(const LogLine& line, std::string_view text, Arrival& arrival);
    std::string user_of(const LogLine& line, std::string_view client, std::string_view protocol);

    Arrivals& arrivals_;
    std::map<std::pair<std::string, std::string>, Login> logins_;  // by host and process
    TimePoint logins_swept_;
    bool protocol_shows_login_ = false;  // as ESMTPA, which old versions do not log
};

}  // namespace mailweir::replay
