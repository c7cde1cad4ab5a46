// Held mail as the sidecar keeps it: depot and schedule, changed in an order that survives a crash.
#pragma once

#include "common/storage/state_dir.hpp"
#include "delayq/model/settings.hpp"
#include "delayq/scheduler/freeze_watch.hpp"
#include "delayq/scheduler/message_store.hpp"
#include "delayq/scheduler/schedule.hpp"
#include "delayq/spool/spool.hpp"
#include "limiter/decision/release.hpp"
#include "notify/notice.hpp"

namespace mailweir {

class Queue {
public:
    Queue(const StateDir& state, QueueSettings settings, std::unique_ptr<MessageStore> depot,
          std::unique_ptr<Schedule> schedule);

    [[nodiscard]] const Spool& spool() const { return spool_; }
    Schedule& schedule() { return *schedule_; }
    MessageStore& messages() { return *messages_; }
    FreezeWatch& freezes() { return freezes_; }
    [[nodiscard]] const QueueSettings& settings() const { return settings_; }
    void configure(QueueSettings settings) { settings_ = std::move(settings); }
    [[nodiscard]] TimePoint now() const { return schedule_->now(); }
    [[nodiscard]] QueueTime clock() const { return schedule_->clock(); }

    [[nodiscard]] const Log& log() const { return log_; }
    // A line about some of a message's recipients.
    void log(LogLevel level, std::string_view action, const Entry& entry, const RecipientSet& recipients,
             const LogFields& more = {}) const;

    // Null if the relay is gone.
    [[nodiscard]] const Relay* relay_of(const std::string& route) const;

    // Enters a message that is in the depot, with the decision on it if that is remote.
    void admit(std::string file, Envelope envelope, Decision decision = {});
    // An entry with no parts left takes its file with it.
    void save(Entry& entry);
    void transact(const std::function<void()>& work);

    // These change only the entry, for save() to store.
    // Returns whether the schedule had missed a decision, a freeze or a thaw.
    bool apply_decisions(Entry& entry);
    // The recipients will not get the message: it is returned if it may be, and otherwise stays, as failed.
    void give_up(Entry& entry, const RecipientSet& recipients, bool by_operator);
    void keep_as_failed(Entry& entry, const RecipientSet& recipients, std::string_view why_not_returned);
    // Their hold has lost its rule or its relay, so they wait for an operator.
    void strand(Entry& entry, const RecipientSet& recipients, const std::string& why);
    bool strand_if_relay_is_gone(Entry& entry);

    // About mail that has failed, by key, until the milter has been given them.
    std::map<std::string, Notice>& notices() { return notices_; }

    // How many messages have been stranded since the start.
    [[nodiscard]] std::uint64_t stranded() const { return stranded_; }
    void count_expiry() { ++expired_; }
    [[nodiscard]] std::uint64_t expired() const { return expired_; }

private:
    void record_progress(Entry& entry);
    bool apply_freezes(Entry& entry);
    void prepare_notice(const Entry& entry, std::uint32_t failed_recipient, const std::string& note);

    Log log_{"delayq"};
    QueueSettings settings_;
    Spool spool_;
    std::unique_ptr<MessageStore> messages_;
    FreezeWatch freezes_;
    std::unique_ptr<Schedule> schedule_;
    bool in_transaction_ = false;
    std::uint64_t stranded_ = 0;
    std::map<std::string, Notice> notices_;
    std::uint64_t expired_ = 0;
};

// The limiter's view of these recipients, which all have this standing.
HeldMail held_mail(const Entry& entry, const RecipientSet& recipients, const Standing& standing);

}  // namespace mailweir
