// A HistoryEvent is something that mailweir has done with some recipients of a message. Mail that passes at once has
// none, unless a dry run would have stopped it. It is stored, so its members must keep their names. It has the envelope
// and the subject, and never a body.
#pragma once

#include <boost/describe/enum.hpp>

#include "common/base/log.hpp"
#include "limiter/model/scope.hpp"

namespace mailweir {

struct HistoryEvent {
    // `let_go`: an operator has said release. `kept`: it has come to wait for an operator. `dry_run`: it has passed,
    // but a rule would have stopped it or frozen its key. `froze`: it has made a rule freeze its key.
    enum class Kind : std::uint8_t {
        held,
        refused,
        discarded,
        let_go,
        released,
        deferred,
        failed,
        returned,
        kept,
        deleted,
        dry_run,
        froze
    };
    BOOST_DESCRIBE_NESTED_ENUM(Kind, held, refused, discarded, let_go, released, deferred, failed, returned, kept,
                               deleted, dry_run, froze)

    // Takes `id`, `rule`, `key`, `reason`, `reply`, `operator` and `would` from the fields of the event's log line.
    static HistoryEvent of(Kind kind, const Message& message, const RecipientSet& recipients, const LogFields& fields);

    // Returns what a HistoryFilter finds it by.
    [[nodiscard]] std::string terms(const AddressOptions& options) const;

    Kind kind = Kind::held;
    TimePoint time;
    std::string id;
    std::string queue_id;
    std::string user;
    std::string sender;
    std::vector<std::string> recipients;
    std::string subject;
    std::string client;
    std::string rule;
    std::string key;  // as it is typed
    std::string reason;
    std::string reply;  // mailweir's own to the client, or the relay's
    std::string by;     // the operator
    std::string would;  // of a dry run: the rule's action, or "freeze"
};
BOOST_DESCRIBE_STRUCT(HistoryEvent, (),
                      (kind, time, id, queue_id, user, sender, recipients, subject, client, rule, key, reason, reply,
                       by, would))

class HistoryFilter {
public:
    // `who` is an ID of mailweir's or the MTA's, or a pattern for a login, a sender, a recipient, a client or a key; or
    // "" for all. Throws BadValue.
    HistoryFilter(const std::string& who, Scope scope);

    [[nodiscard]] bool wants(std::string_view terms) const;

private:
    Scope scope_;
    bool wants_all_;
    std::vector<std::string> whole_terms_;
    std::vector<Pattern> patterns_;
};

}  // namespace mailweir
