// NoticeTriggers acts on verdicts once the mail's fate is settled: it sends the notices that they call for, and freezes
// a key that has reached its rule's freeze_after or freeze_backlog.
#pragma once

#include <map>
#include <mutex>
#include <string>
#include <vector>

#include "history/history_event.hpp"
#include "limiter/rules/rule.hpp"
#include "limiter/service/key_users.hpp"
#include "limiter/service/requests.hpp"
#include "milter/session/evidence_book.hpp"
#include "notify/notifier.hpp"
#include "sources/status.hpp"
#include "spool/passed_log.hpp"

namespace mailweir {

// Every method may be called from any thread. A notice or a freeze that fails is logged, and does not affect the mail.
class NoticeTriggers {
public:
    NoticeTriggers(CounterStore& store, const KeyUsers& key_users, Notifier& notifier, PassedLog& passed, Log log,
                   std::function<void(HistoryEvent)> note_in_history)
        : store_(store),
          key_users_(key_users),
          notifier_(notifier),
          passed_(passed),
          log_(std::move(log)),
          note_in_history_(std::move(note_in_history)) {}

    // What a freeze needs on a site of several nodes.
    struct OtherNodes {
        std::function<bool()> are_there;
        // Runs a task on another thread, and gives it the rules of that time.
        std::function<void(std::function<void(const Rules&)>)> run_later;
        std::function<std::vector<Evidence>(const std::string& key)> evidence_of;  // It blocks.
    };
    // Call it before any mail comes.
    void set_other_nodes(OtherNodes others) { others_ = std::move(others); }
    std::optional<Evidence> evidence_of(const Rules& rules, const std::string& key) {
        return evidence_.find(key, rules.directives->thawed_at(key));
    }

    void refused(const Rules& rules, const Refusal& refusal, const Message& message);
    // Keeps evidence for a freeze. Call it before mail is spooled, since the sidecar may report a backlog at once. The
    // subject is the raw header value.
    void gather(const Rules& rules, const Verdict& verdict, const Envelope& envelope, std::string_view subject);
    // Call this once any held recipients are in the spool.
    void accepted(const Rules& rules, const Verdict& verdict, const Envelope& envelope);
    // The verdict is that of decide_discards().
    void discarded(const Rules& rules, const Verdict& discards, const Message& message);
    // Returns false if it cannot be decided now.
    bool backlog_reached(const Rules& rules, const ReportBacklog& report, TimePoint now);
    // The counter's rule is a dry run.
    void would_freeze(const CounterId& counter, const Envelope& envelope);
    void source_fails(const SourceStatus& source);
    void blocklisted(const std::string& provider, const std::string& reply);
    void queue_fills(const std::string& key, const std::string& reason);

private:
    // What has made a rule freeze a key.
    struct Cause {
        CounterId counter;
        std::string reason;
        TimePoint first_seen;  // of the mail that is known to be past the limit
    };

    void tell_of_delay(const Rules& rules, const CounterId& counter, const Verdict& verdict, const Envelope& envelope);
    void note_freeze(HistoryEvent::Kind kind, const LogFields& fields, const Envelope& envelope);
    void freeze(const Rules& rules, const Cause& cause, const Envelope& envelope);
    void set_evidence(const Rules& rules, const Cause& cause, const Evidence& evidence, const Message& message,
                      Directive& freeze);
    void add_other_nodes_evidence(const Rules& rules, const Cause& cause, Evidence& evidence, const Message& message,
                                  Directive& freeze);
    void announce_freeze(const Rules& rules, const Directive& freeze, const Evidence& evidence,
                         const Envelope& envelope);
    std::optional<StrangerCounts> strangers_of(const Rules& rules, const Message& message, TimePoint since);
    Notice described(const Rules& rules, const CounterId& counter, const Message& message, Notice notice);
    void tell(Event event, const Rules& rules, const CounterId& counter, const Message& message,
              const Notice& notice = {}, bool is_news_to_user = true);

    CounterStore& store_;
    const KeyUsers& key_users_;
    Notifier& notifier_;
    PassedLog& passed_;
    Log log_;
    std::function<void(HistoryEvent)> note_in_history_;
    EvidenceBook evidence_;
    std::optional<OtherNodes> others_;
    std::mutex freezing_;  // so that a key is frozen only once
};

}  // namespace mailweir
