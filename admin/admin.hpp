// An Admin gives an operator's commands to a running mailweir. Each subject has a folder, with a class that derives
// from this one and has the commands as typed calls. Beside it stand the commands' parameters and the JSON fields of
// their answers. The command line and the API both use those, so a command means the same wherever it is given. Nothing
// in admin/ prints or reads a terminal.
//
// The work itself is done by the milter and the sidecar, which the methods ask over their control sockets, on all
// nodes of the site. An Admin is for one command, since it remembers which of them have not answered. Each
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
#include "common/base/argument.hpp"
#include "common/base/json.hpp"
#include "common/control/client.hpp"
#include "common/storage/state_dir.hpp"
#include "nodes/nodes.hpp"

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

class Admin {
public:
    // The patience is as for ControlClient.
    Admin(StateDir state, Actor actor, std::optional<Duration> patience = {})
        : state_(std::move(state)), actor_(std::move(actor)), patience_(patience) {}

    // Runs the work, which returns its result in a few words, and writes both to the audit.
    enum class Audit : std::uint8_t { if_possible, required };
    void audited(const std::string& action, const std::string& target, const std::function<std::string()>& work,
                 Audit need = Audit::if_possible) const;
    // The same for work that fills in the entry itself. If the actor has an entry for this action and target whose ID
    // is `continued`, the work goes on with that one, so that a command in slices is one entry.
    void audited_in_slices(const std::string& action, const std::string& target, const std::string& continued,
                           const std::function<void(AuditEntry&)>& work, Audit need = Audit::if_possible) const;

    // Throws EX_NOPERM if the actor has a scope.
    void require_whole_site() const;

    [[nodiscard]] const StateDir& state() const { return state_; }
    [[nodiscard]] const Actor& actor() const { return actor_; }
    [[nodiscard]] ControlClient milter_client() const {
        return {"milter", state_.milter_control(), std::chrono::minutes(1), patience_};
    }
    [[nodiscard]] Nodes& nodes() const { return *nodes_; }

protected:
    // Returns the key as it was typed, or within a scope with its kind. Throws EX_NOPERM if it is outside the scope.
    [[nodiscard]] std::string key_in_scope(const std::string& typed) const;
    // Returns a warning if freezes do not reach the MTA's own queue, for an actor who can do something about that.
    [[nodiscard]] std::vector<std::string> warnings_on_mta_queue(std::string_view key) const;
    // The sidecars and the other nodes would notice a changed key or source within a second. This makes them notice
    // before a command returns.
    void let_sidecar_follow() const;

private:
    StateDir state_;
    Actor actor_;
    std::optional<Duration> patience_;
    std::shared_ptr<Nodes> nodes_ = std::make_shared<Nodes>(state_, patience_);
};

}  // namespace mailweir
