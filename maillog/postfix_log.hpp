// PostfixLog reads Postfix's log lines into Arrivals. A message that no smtpd or pickup took in, such as a bounce,
// passes no milter. Lines are told apart by their text, as some loggers drop the name of the daemon.
#pragma once

#include <map>

#include "maillog/arrivals.hpp"

namespace mailweir::maillog {

// What Postfix logs when a table or a milter acts: "hold: RCPT from name[192.0.2.1]: ...; from=<a@b> to=<c@d> ...".
struct PostfixAction {
    std::string name;
    std::string stage;
    std::string sender;
    std::optional<std::string> recipient;
};

class PostfixLog {
public:
    explicit PostfixLog(Arrivals& arrivals) : arrivals_(arrivals) {}

    // Returns false if the line is of a kind that matters, but is malformed.
    bool read(const LogLine& line);
    // MailScanner takes mail from the hold queue, and puts it back under a new ID.
    void read_mailscanner(const LogLine& line);

private:
    // An smtpd serves one connection at a time.
    struct Server {
        std::shared_ptr<Connection> connection = std::make_shared<Connection>();
        std::vector<PostfixAction> early_actions;  // on a first recipient, before the message has its ID
    };

    Server* server_of(const LogLine& line);
    void read_without_id(const LogLine& line);
    bool read_client(const LogLine& line, std::string_view text, Arrival& arrival);
    void read_pickup(const LogLine& line, std::string_view text, Arrival& arrival);
    void read_message_id(const LogLine& line, std::string_view queue_id, std::string_view text, Arrival* arrival);
    bool read_activation(const LogLine& line, std::string_view queue_id, std::string_view text, Arrival* arrival);
    bool read_delivery(const LogLine& line, std::string_view queue_id, std::string_view text, Arrival* arrival);

    Arrivals& arrivals_;
    std::map<std::pair<std::string, std::string>, Server> servers_;  // by host and process
};

}  // namespace mailweir::maillog
