// The operator's commands on a running mailweir, as typed calls. Every front end, such as the command line, is a client
// of this class, so that a command means the same wherever it is given. Nothing in admin/ prints, reads a terminal or
// parses arguments. The JSON forms of the results are in admin/json/.
//
// The work itself is done by the milter and the sidecar, which the methods ask over their control sockets. So each
// method blocks, and none may be called on an event loop. Each opens its own connections, so several threads may share
// one service.
//
// A service acts for one Actor. What that changes, and each body that it reads, is written to the audit. Mail and keys
// outside its scope are left out of all results, and to name them is EX_NOPERM, or for a message EX_NOINPUT.
//
// Errors are thrown as Failure, with a code from sysexits.h and a message for the operator. The usual codes are
// EX_USAGE for a wrong request, EX_UNAVAILABLE if the process is not running, EX_TEMPFAIL if it does not answer, and
// EX_NOPERM if the caller may not use its socket. Results hold text that senders chose, which a client must escape.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "admin/credentials.hpp"
#include "admin/key_types.hpp"
#include "admin/queue_types.hpp"
#include "admin/record_types.hpp"
#include "admin/rule_description.hpp"
#include "common/control/client.hpp"
#include "common/control/page_budget.hpp"
#include "common/mail/message_text.hpp"
#include "common/storage/state_dir.hpp"
#include "monitor/diagnosis.hpp"
#include "replay/run/replay.hpp"
#include "sources/status.hpp"
#include "spool/spool_file.hpp"

namespace mailweir {

struct CheckResult {
    std::vector<RuleDescription> rules;
    std::vector<std::string> notes;  // sentences on the rest of the file
};

struct ReloadResult {
    std::vector<std::string> reloaded;  // The processes that were running: "delayq", "milter" or both.
    std::vector<std::string> warnings;
    std::uint64_t became_manual = 0;  // How many held messages can no longer be released under the new config.
};

struct SystemStatus {
    StatusReport report;
    Diagnosis diagnosis;
};

class AdminService {
public:
    AdminService(StateDir state, Actor actor) : state_(std::move(state)), actor_(std::move(actor)) {}

    // The config and the processes. These are defined in admin_service.cpp.

    // Validates a config file, and describes its rules. It needs no running process.
    static CheckResult check(const Path& config_file);
    // Validates the file, and has the processes read their config again. It returns once all held mail has been
    // checked against the new rules. If only one process is running, that is a warning and not an error.
    static ReloadResult reload(const Path& config_file, const Actor& actor);
    // Asks both processes how they are, and waits a few seconds for idle relays to be tried. A process that is down is
    // part of the result, and not an error.
    [[nodiscard]] SystemStatus status() const;
    // The same without that wait, for a client that polls. A scope gets only the health.
    [[nodiscard]] SystemStatus quick_status() const;
    // Returns the milter's verdicts in each minute of the last day.
    [[nodiscard]] std::vector<MinuteOfMail> activity() const;

    // Keys and their limits, which need the milter. These are defined in admin_service_keys.cpp.
    // A key is given as the operator typed it: any KeyPattern, which may be bare if that is not ambiguous. Keys in
    // results are written as key_as_typed() has them.

    // Passes on what the key has used of each limit that can stop its mail, and returns warnings. For a pattern, it
    // passes on the counters that are in use, in the order of their keys: all, or with a budget those that are found
    // before it is spent. No page is empty.
    using UsagePageSink = std::function<void(std::vector<Usage> page)>;
    [[nodiscard]] std::vector<std::string> usage(const std::string& key, const UsagePageSink& on_page,
                                                 std::optional<PageBudget> budget = {}) const;
    // Returns the keys that are nearest their limits, the fullest first.
    [[nodiscard]] std::vector<Usage> top(const TopRequest& request) const;
    // Tells what would happen to this message now, and charges nothing. Its addresses may have angle brackets.
    [[nodiscard]] KeyResult<Explanation> explain(Message message) const;
    // Returns that many of the providers that have had mail, the busiest first.
    [[nodiscard]] KeyResult<std::vector<ProviderReport>> providers(std::size_t most) const;

    [[nodiscard]] std::vector<Directive> frozen_keys() const;
    // The same a page at a time. `after` is the last page's `next`.
    [[nodiscard]] DirectivePage page_of_frozen_keys(const std::string& after) const;
    [[nodiscard]] std::vector<Directive> overrides() const;

    // Each of these changes the keys of one pattern. If the sidecar is running, it knows of the change by the time that
    // they return.
    KeyChanges freeze(const std::string& key) const;
    KeyChanges thaw(const ThawRequest& request) const;
    KeyChanges reset(const ResetRequest& request) const;
    KeyChanges set_override(const OverrideRequest& request) const;
    KeyChanges unset_override(const std::string& rule, const std::string& key) const;

    // Known correspondents, which need the milter. These are defined in admin_service_correspondents.cpp.

    // Learns from the mail that the logs show to have left. It reads the config for `memory`.
    KeyResult<LearnResult> learn(const Path& config_file, const replay::Options& logs,
                                 const std::function<void(const replay::Progress&)>& on_progress) const;
    KeyResult<Forgotten> forget(const ForgetRequest& request) const;

    // Sources, which need the milter. These are defined in admin_service_sources.cpp.

    [[nodiscard]] std::vector<SourceStatus> sources() const;
    // Returns the rows as they were last read well, with those that the rules cannot use.
    [[nodiscard]] SourceTable source_table(const std::string& name) const;
    // Returns when the read has ended, and the sidecar knows of it.
    SourceStatus refresh_source(const RefreshSource& request) const;

    // Held mail, which needs the sidecar. These are defined in admin_service_queue.cpp.
    // A queue may hold a million messages, so they are passed to `on_page` a page at a time, oldest first.

    QueueListResult list_mail(const QueueListRequest& request, const PageHandler& on_page) const;
    // Finds the mail that an action would touch, and changes nothing. It refuses the requests that act_on_mail() would.
    QueuePreview preview_action(const QueueActionRequest& request, const PageHandler& on_page) const;
    // Releases, deletes, bounces, holds or flushes mail. It refuses a request that selects nothing and does not say
    // `all`, and one whose key is ambiguous. If it throws midway, the pages that were passed on stay done.
    QueueActionResult act_on_mail(const QueueActionRequest& request, const PageHandler& on_page) const;

    // These two read the message's spool file. They throw EX_NOINPUT if there is no such message, and EX_DATAERR if it
    // is damaged.
    [[nodiscard]] MessageDetails show_message(const std::string& id) const;
    void read_message(const std::string& id, const std::function<void(std::string_view piece)>& on_piece) const;

    // Reads only the first few megabytes.
    [[nodiscard]] MessageText message_text(const std::string& id) const;

    // Stops all releases, or lets them go on.
    PauseResult set_paused(bool paused) const;

    // The history and the audit, which are this node's and need no process. These are defined in
    // admin_service_records.cpp.

    // `who` is as for HistoryFilter.
    [[nodiscard]] RecordPage<HistoryEvent> history(const std::string& who, const EventSlice& slice) const;
    [[nodiscard]] RecordPage<AuditEntry> audit(const EventSlice& slice) const;

    // Runs the work, which returns its result in a few words, and writes both to the audit.
    enum class Audit : std::uint8_t { if_possible, required };
    void audited(const std::string& action, const std::string& target, const std::function<std::string()>& work,
                 Audit need = Audit::if_possible) const;

    // Tokens and accounts, which need no process. These are defined in admin_service_credentials.cpp.

    NewCredential add_credential(const CredentialRequest& request) const;
    void remove_credential(Credential::Kind kind, const std::string& name) const;
    [[nodiscard]] std::vector<Credential> credentials(Credential::Kind kind) const;

    // Throws EX_NOPERM if the actor has a scope.
    void require_whole_site() const;

private:
    // Returns the key as it was typed, or within a scope with its kind. Throws EX_NOPERM if it is outside the scope.
    [[nodiscard]] std::string key_in_scope(const std::string& typed) const;
    KeyChanges change_keys(const std::string& action, Directive directive, std::optional<Duration> duration = {}) const;
    void open_message(const std::string& id, const std::function<void(const Details&, SpoolFile&)>& use) const;

    [[nodiscard]] ControlClient milter_client() const {
        return {"milter", state_.milter_control(), std::chrono::minutes(1)};
    }
    // Clears the counters of a freeze's key, and forgets the correspondents gained since it began.
    [[nodiscard]] KeyChange clear_incident(const Directive& freeze, std::vector<std::string>& warnings) const;

    StateDir state_;
    Actor actor_;
};

}  // namespace mailweir
