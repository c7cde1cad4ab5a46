// An Admin gives an operator's commands to a running mailweir. Each subject has a folder, with a class that derives
// from this one and has the commands as typed calls. Beside it stand the commands' parameters and the JSON fields of
// their answers. The command line and the API both use those, so a command means the same wherever it is given. Nothing
// in admin/ prints or reads a terminal.
//
// The work itself is done by the milter and the sidecar, which the methods ask over their control sockets. So each
// method blocks, and none may be called on an event loop. Each opens its own connections, so several threads may share
// one Admin.
//
// An Admin acts for one Actor. What that changes, and each body that it reads, is written to the audit. Mail and keys
// outside its scope are left out of all results, and to name them is EX_NOPERM, or for a message EX_NOINPUT.
//
// Errors are thrown as Failure, with a code from sysexits.h and a message for the operator. The usual codes are
// EX_USAGE for a wrong request, EX_UNAVAILABLE if the process is not running, EX_TEMPFAIL if it does not answer, and
// EX_NOPERM if the caller may not use its socket. Results hold text that senders chose, which a client must escape.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "admin/actor.hpp"
#include "admin/json/json.hpp"
#include "common/base/argument.hpp"
#include "common/control/client.hpp"
#include "common/storage/state_dir.hpp"

namespace mailweir {

template <class Value>
struct WithWarnings {
    Value value;
    // Such as that the counter store is down, or that no mail is known for the key.
    std::vector<std::string> warnings;
};

template <class Value>
void describe(const WithWarnings<Value>& result, JsonFields& fields) {
    describe(result.value, fields);
    fields.add("warnings", result.warnings);
}

// It is stored, so its members must keep their names.
struct AuditEntry {
    TimePoint time;
    Actor actor;
    std::string action;  // as the command is spelled, such as "queue delete"
    std::string target;
    std::string result;  // "begun" if the command has not ended, or was cut short
};
BOOST_DESCRIBE_STRUCT(AuditEntry, (), (time, actor, action, target, result))

class Admin {
public:
    Admin(StateDir state, Actor actor) : state_(std::move(state)), actor_(std::move(actor)) {}

    // Runs the work, which returns its result in a few words, and writes both to the audit.
    enum class Audit : std::uint8_t { if_possible, required };
    void audited(const std::string& action, const std::string& target, const std::function<std::string()>& work,
                 Audit need = Audit::if_possible) const;

    // Throws EX_NOPERM if the actor has a scope.
    void require_whole_site() const;

protected:
    [[nodiscard]] const StateDir& state() const { return state_; }
    [[nodiscard]] const Actor& actor() const { return actor_; }
    [[nodiscard]] ControlClient milter_client() const {
        return {"milter", state_.milter_control(), std::chrono::minutes(1)};
    }
    // Returns the key as it was typed, or within a scope with its kind. Throws EX_NOPERM if it is outside the scope.
    [[nodiscard]] std::string key_in_scope(const std::string& typed) const;
    // Returns a warning if freezes do not reach the MTA's own queue, for an actor who can do something about that.
    [[nodiscard]] std::vector<std::string> warnings_on_mta_queue(std::string_view key) const;
    // The sidecar would notice a changed key or source within a second. This makes it notice before a command returns.
    void let_sidecar_follow() const;

private:
    StateDir state_;
    Actor actor_;
};

}  // namespace mailweir
