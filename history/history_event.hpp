// A HistoryEvent is something that mailweir has done with some recipients of a message. Mail that passes at once has
// one only with [history] passed, or if a dry run would have stopped it. It is stored, so its members must keep their
// names. It has the envelope and the subject, and never a body.
#pragma once

#include <boost/describe/enum.hpp>

#include "common/base/log.hpp"
#include "limiter/model/scope.hpp"

namespace mailweir {

struct HistoryEvent {
    // `let_go`: an operator has said release. `kept`: it has come to wait for an operator. `dry_run`: it has passed,
    // but a rule would have stopped it or frozen its key. `froze`: it has made a rule freeze its key. `passed`:
    // the MTA has it at once. `delivered` and `bounced`: the MTA's log has shown the receiver's final answer.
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
        froze,
        restored,
        passed,
        delivered,
        bounced
    };
    BOOST_DESCRIBE_NESTED_ENUM(Kind, held, refused, discarded, let_go, released, deferred, failed, returned, kept,
                               deleted, dry_run, froze, restored, passed, delivered, bounced)

    // Takes `id`, `rule`, `key`, `reason`, `reply`, `operator`, `audit_id` and `would` from the fields of the event's
    // log line.
    static HistoryEvent of(Kind kind, const Message& message, const RecipientSet& recipients, const LogFields& fields);

    // Returns what a HistoryFilter finds it by.
    [[nodiscard]] std::string terms(const AddressOptions& options) const;
    // Whether it is of a message that was never held. Those are many, and are kept apart and for a shorter time.
    [[nodiscard]] bool is_of_passed_mail() const { return id.empty() && kind >= Kind::passed; }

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
    std::string reply;     // mailweir's own to the client, or the relay's
    std::string by;        // the operator
    std::string would;     // of a dry run: the rule's action, or "freeze"
    std::string audit_id;  // of the operator's command
    std::string relay;     // the host that has given the final answer
};
BOOST_DESCRIBE_STRUCT(HistoryEvent, (),
                      (kind, time, id, queue_id, user, sender, recipients, subject, client, rule, key, reason, reply,
                       by, would, audit_id, relay))

// Terms are "KIND:VALUE", each between line feeds. No value has one, so none can pass for another term.
std::string history_term(std::string_view kind, std::string_view value);

}  // namespace mailweir
