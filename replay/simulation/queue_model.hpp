// The QueueModel stands in for the sidecar in a replay. It takes turns with the sidecar's own WaitQueue and asks the
// real limiter for room, but keeps no files. Its relay takes all mail at once, and no operator steps in.
#pragma once

#include <memory>

#include "config/config.hpp"
#include "delayq/scheduler/wait_queue.hpp"
#include "limiter/decision/freeze.hpp"
#include "limiter/decision/release.hpp"
#include "replay/simulation/tally.hpp"
#include "spool/shares.hpp"

namespace mailweir::replay {

class QueueModel {
public:
    // All three must outlive it.
    QueueModel(const Config& config, CounterStore& store, Tally& tally)
        : config_(config), store_(store), tally_(tally) {}

    // The recipients of a message that will bounce.

    // Tallies recipients that leave, and counts their outcomes.
    void let_out(const Message& message, const RecipientSet& going, const Troubles& troubles);
    // Returns false, and tallies the message, if it needs holding and the queue is full.
    bool has_room(const Message& message, const Verdict& verdict, Tally::Noted& noted, TimePoint now);
    // Sets the backlog flags for the mail that waits for its release_hours or under a reserve, as the sidecar does all
    // the time.
    void renew_backlog_flags(TimePoint now);
    // Takes the held recipients of new mail.
    void hold(const Message& message, const Verdict& verdict, const Troubles& troubles, Tally::Noted noted,
              TimePoint now);

    // Returns the counters that have reached their rule's freeze_backlog since the last call.
    std::vector<CounterId> take_full_backlogs() { return std::exchange(full_backlogs_, {}); }

    // When run() will next have something to do.
    std::optional<TimePoint> next_due();
    // Releases what can go now.
    void run(TimePoint now);
    // Whether mail met a full queue only because a replay keeps less than the config allows.
    [[nodiscard]] bool has_overflowed() const { return overflowed_; }

private:
    // A part of a message has an ID of its own, as it would be in one lane only.
    using PartId = std::string;
    // What the parts of a message share.
    struct Whole {
        std::uint64_t number = 0;
        Bytes size = 0;
        std::vector<ShareId> shares;
        std::vector<CounterId> paid;
        Troubles troubles;
        Tally::Noted noted;
        std::size_t parts = 0;
        std::string owner;
        Duration lifetime{};
        std::map<CounterId, std::size_t> waiting;  // how many of its parts each rule with freeze_backlog holds
    };
    struct Part {
        std::shared_ptr<Whole> whole;
        HeldMail mail;
        TimePoint paced_since;
        Duration lived{};  // of its lifetime, before that
        bool is_delayed = false;
    };

    // The mail that waits for one key under a rule with freeze_backlog.
    struct Backlog {
        struct Message {
            TimePoint arrived;
            Amounts amounts;
            bool is_stalled = false;
        };
        std::map<std::uint64_t, Message> by_number;
        Amounts amounts;
        std::size_t stalled = 0;
    };

    static Lane lane_of(const Part& part);
    // Tallies the message if one of its keys is frozen. Such mail is not kept, since no operator will thaw it.
    bool stays_frozen(const Message& message, Tally::Noted& noted, TimePoint now);
    void put(const Part& from, const HeldRecipients& held, const Turn& turn, TimePoint now);
    void end_delay(const PartId& id, TimePoint now);
    void try_release(const Turn& turn, TimePoint now);
    void count_backlogs(Whole& whole, const HeldMail& part, bool joins);
    void leave(Whole& whole);
    void clear_backlog_flags(TimePoint now);

    const Config& config_;
    CounterStore& store_;
    Tally& tally_;
    std::map<PartId, Part> parts_;
    WaitStore wait_store_;
    WaitQueue wait_queue_{wait_store_};
    std::optional<TimePoint> untried_since_;  // new mail has joined a lane, and its gate may be open
    std::set<std::pair<TimePoint, PartId>> delayed_;
    std::map<CounterId, TimePoint> outside_hours_;  // the counters of such mail, and when its hours begin
    TimePoint next_renewal_;                        // of the flags of owners under a reserve
    Shares shares_;
    std::map<CounterId, Backlog> backlogs_;
    std::vector<CounterId> full_backlogs_;
    std::uint64_t serial_ = 0;
    bool overflowed_ = false;
};

}  // namespace mailweir::replay
