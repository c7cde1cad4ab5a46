// The Queue is held mail as the sidecar sees it. It joins a MessageStore and a Schedule, and changes them in an order
// that survives a crash at any point. It also has the changes to an entry that several parts of the sidecar need:
// applying decisions and freezes, giving up, and stranding. An object is for one thread. A copy shares
// the stores, the freezes and the counts, and is for QueueThreads.
#pragma once

#include "common/storage/state_dir.hpp"
#include "delayq/model/settings.hpp"
#include "delayq/scheduler/freeze_watch.hpp"
#include "delayq/scheduler/message_store.hpp"
#include "delayq/scheduler/queue_events.hpp"
#include "delayq/scheduler/queue_traits.hpp"
#include "delayq/scheduler/schedule.hpp"
#include "limiter/decision/release.hpp"
#include "spool/spool.hpp"

namespace mailweir {

// Returns a header's value as mail is grouped by it.
std::string header_for_groups(std::string_view raw);

class Queue {
public:
    Queue(const StateDir& state, QueueSettings settings, std::unique_ptr<MessageStore> messages,
          std::unique_ptr<Schedule> schedule, QueueTraits traits = {});

    [[nodiscard]] const Spool& spool() const { return spool_; }
    Schedule& schedule() { return *schedule_; }
    MessageStore& messages() { return *messages_; }
    // Only the scheduler's thread may refresh it.
    FreezeWatch& freezes() { return *freezes_; }
    QueueEvents& events() { return *events_; }
    [[nodiscard]] const QueueSettings& settings() const { return settings_; }
    [[nodiscard]] const QueueTraits& traits() const { return traits_; }
    void configure(QueueSettings settings) { settings_ = std::move(settings); }
    [[nodiscard]] TimePoint now() const { return schedule_->now(); }
    [[nodiscard]] QueueTime clock() const { return schedule_->clock(); }

    [[nodiscard]] const Log& log() const { return log_; }
    // Logs a line about some of a message's recipients, and notes in the history what it tells of.
    void log(LogLevel level, std::string_view action, const Entry& entry, const RecipientSet& recipients,
             const LogFields& more = {}) const;

    void note_in_history(HistoryEvent::Kind kind, const Entry& entry, const RecipientSet& recipients,
                         const LogFields& fields) const;

    // The route's relay, or null if that is no longer in the config.
    [[nodiscard]] const Relay* relay_of(const std::string& route) const;

    // Makes an entry for a message that is in the message store. A store that is slow to ask passes the decision on it.
    void admit(std::string file, Envelope envelope, Decision decision = {});
    // Stores the entry. If it has no parts left, the message is removed with it.
    void save(Entry& entry);
    // Removes the entry of a message that has been removed from the message store already.
    void drop_entry(Entry entry);
    // Reports the loss of a message whose file mailweir has not removed.
    void note_vanished(const Entry& entry) const;
    // Returns one batch of the entries after this ID, oldest first. If there are tags, entries without any of them may
    // be left out.
    std::vector<Entry> entries_after(const std::string& id, const std::vector<Tag>& tags);
    // Whether the tags can be trusted, which is after the first rescan that follows a change in them.
    bool has_current_tags();
    // Returns nothing until they can.
    std::optional<std::uint64_t> count_with(Tag tag);
    // The message's keys that are frozen now.
    Freezes freezes_of(const Entry& entry);
    // Returns the decoded value of the message's first header of this name, or "". It reads the message's file.
    std::string header_of(const Entry& entry, const std::string& name);
    // Whether the message is returned if it fails, and not kept.
    [[nodiscard]] bool would_return(const Entry& entry) const;
    // Has all that the work saves share one commit. Calls may be nested.
    void transact(const std::function<void()>& work);
    // The same, but the schedule may put off its commit: see Schedule::transact_lazily().
    void transact_lazily(const std::function<void()>& work);

    // Has the backlog flags set again for the entry's paced parts, before any newer mail can be released past them.
    void note_resumed(const Entry& entry);

    // The methods from here to strand_if_relay_is_gone() change only the entry in hand, which the caller must then
    // save.

    // Brings the entry up to date with the stored decision and with freezes, thaws and approvals. Returns whether it
    // was not.
    bool apply_decisions(Entry& entry);
    // Takes the parts out of their lanes whose release_hours are not now. save() does this too. Returns whether any
    // are.
    bool apply_release_hours(Entry& entry) const;
    // Sets what the entry is filed under, by the settings in force. save() does this too. Returns whether it changed.
    bool refile(Entry& entry) const;
    // The recipients will not get the message: it is returned if it may be, and otherwise stays, as failed.
    void give_up(Entry& entry, const RecipientSet& recipients, bool by_operator);
    void keep_as_failed(Entry& entry, const RecipientSet& recipients, std::string_view why_not_returned);
    // Has the recipients wait until the rule, limit or relay of their hold is back, or an operator releases them.
    void strand(Entry& entry, const RecipientSet& recipients, const std::string& why);
    bool strand_if_relay_is_gone(Entry& entry);

private:
    void transact(const std::function<void()>& work, void (Schedule::*in_schedule)(const std::function<void()>&));
    void record_progress(Entry& entry);
    bool apply_directives(Entry& entry);
    void note_mail_outside_hours(const Entry& entry);
    void prepare_notice(Event event, const Entry& entry, std::uint32_t recipient, const std::string& reason);

    Log log_{"delayq"};
    QueueSettings settings_;
    QueueTraits traits_;
    Spool spool_;
    std::shared_ptr<MessageStore> messages_;
    std::shared_ptr<FreezeWatch> freezes_;
    std::shared_ptr<Schedule> schedule_;
    std::shared_ptr<QueueEvents> events_ = std::make_shared<QueueEvents>();
    bool in_transaction_ = false;
};

}  // namespace mailweir
