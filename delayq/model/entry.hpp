// An Entry is the schedule's record of one held message. Its recipients that are neither delivered, returned nor
// deleted are divided into parts. All recipients of a part have the same Standing, that is, they wait for the same
// thing, and they travel together. These are plain values without I/O; their described members are a stored format.
#pragma once

#include <functional>
#include <map>
#include <optional>
#include <set>

#include "common/smtp/reason.hpp"
#include "limiter/decision/approval.hpp"
#include "limiter/decision/release.hpp"
#include "spool/envelope.hpp"

namespace mailweir {

// Lifetimes are measured on a clock of the queue's own, which stands still while the queue is paused or the sidecar is
// down, and ignores changes of the system's time.
using QueueTime = Duration;

// A Lane is one owner's mail of one level that is bound for one relay and waits for the same counters. It leaves in
// order, one message at a time. Mail that waits for no counter gets a stand-in with no rule.
struct Lane {
    std::string route;  // a relay's name, or "" for the default
    std::vector<CounterId> counters;
    std::string owner;
    Level level = Level::normal;
    std::uint32_t track = 0;  // mail that need not keep its order is spread over several

    // Whether a limit could stop its mail, though none has so far, as with mail that was frozen when it came.
    [[nodiscard]] bool may_be_paced() const;
    // Mail keeps its order among the lanes that have the same sequence.
    [[nodiscard]] std::tuple<std::string_view, Level, std::uint32_t> sequence() const { return {owner, level, track}; }
    auto operator<=>(const Lane&) const = default;
};
BOOST_DESCRIBE_STRUCT(Lane, (), (route, counters, owner, level, track))

// Returns the counters that these holds wait for, sorted.
std::vector<CounterId> paced_counters(const std::vector<Hold>& holds);

// The limiter knows nothing of a lane's stand-in counter, so that has no backlog flag.
inline bool is_stand_in(const CounterId& counter) {
    return counter.rule.empty();
}

// A Tag is the hash of something that entries are looked up by, such as a login or a rule: see tags.hpp.
using Tag = std::uint64_t;
enum class Phase : std::uint8_t { delayed, in_lane, retrying, manual, frozen, failed };
BOOST_DESCRIBE_ENUM(Phase, delayed, in_lane, retrying, manual, frozen, failed)

// What some recipients of a message are waiting for, and how long they have waited.
struct Standing {
    Phase phase = Phase::delayed;
    std::vector<Hold> holds;   // all that have held it so far
    bool limited = false;      // some limit could stop it, so it may not leave unless the limiter agrees
    bool by_operator = false;  // an operator has released it
    bool stranded = false;     // it is manual because its rule or relay is gone
    bool returning = false;    // what is to be sent is a report to the sender
    bool was_frozen = false;   // one of its keys is frozen, or has been while it was held
    TimePoint due;             // while delayed or retrying, and kept while frozen or stranded
    std::uint32_t attempts = 0;
    Duration lived{};                      // how much of its lifetime it had used up before aging_since
    QueueTime aging_since{};               // meaningful only while it ages
    Freezes overruled;                     // that were in force when an operator released it; any other freeze stops it
    std::vector<std::string> unmet_rules;  // as in HeldRecipients
    std::string note;                      // why it does not move, if no rule says so

    // The time of the freeze that has last cancelled an operator's release.
    std::optional<TimePoint> stopped_at;

    // Whether this counts towards the queue's lifetime. Waiting for an operator or for a fixed hold does not.
    [[nodiscard]] bool ages() const { return phase == Phase::in_lane || phase == Phase::retrying; }
    [[nodiscard]] bool has_timer() const { return phase == Phase::delayed || phase == Phase::retrying; }
    [[nodiscard]] bool is_moving() const { return ages() || has_timer(); }
    [[nodiscard]] bool is_given_up() const { return phase == Phase::failed || returning; }
    [[nodiscard]] bool is_paced() const;
    // Whether it waits because of its holds, and not for a relay or its return, or because of a freeze.
    [[nodiscard]] bool is_in_backlog() const {
        const bool is_held =
            phase == Phase::delayed || phase == Phase::manual || (phase == Phase::in_lane && is_paced());
        return is_held && !by_operator && !stranded && !returning && !was_frozen;
    }
    [[nodiscard]] bool awaits_hours() const;
    [[nodiscard]] bool is_held_by(std::string_view rule) const;
    // When it would have begun to age, had it never stopped.
    [[nodiscard]] QueueTime birth() const { return aging_since - lived; }
    [[nodiscard]] std::string route() const;

    void enter(Phase next, QueueTime clock);
    // Puts it in its lane, with a whole lifetime before it.
    void start_afresh(QueueTime clock);
    // Adds the limiter's holds, and enters the phase of the strictest. A fixed hold runs from `now`.
    void hold(const HeldRecipients& held, TimePoint now, QueueTime clock);

    void strand(std::string why, QueueTime clock);
    // Resumes what it was waiting for before it was frozen or stranded.
    void move_on(QueueTime clock) { enter(due == TimePoint() ? Phase::in_lane : Phase::delayed, clock); }
    // Drops the holds that the approvals lift, and ends the wait that only those have caused.
    void approve(const Approvals& approvals, QueueTime clock);
    // Freezes or thaws it, given which of the message's keys are frozen now.
    void freeze_for(const Freezes& freezes, QueueTime clock);

    bool operator==(const Standing&) const = default;
};
BOOST_DESCRIBE_STRUCT(Standing, (),
                      (phase, holds, limited, by_operator, stranded, returning, was_frozen, due, attempts, lived,
                       aging_since, overruled, note, stopped_at, unmet_rules))

struct Part {
    RecipientSet recipients;
    Standing standing;
};
BOOST_DESCRIBE_STRUCT(Part, (), (recipients, standing))

struct Attempt {
    TimePoint time;
    std::string relay;
    std::string result;
};
BOOST_DESCRIBE_STRUCT(Attempt, (), (time, relay, result))

// What has become of a message's recipients that a rebuilt schedule must not undo.
struct Decision {
    RecipientSet held;    // by an operator
    RecipientSet done;    // delivered, returned or deleted, while others of the message remain
    RecipientSet failed;  // or being returned
    std::uint64_t revision = 0;

    bool operator==(const Decision&) const = default;
};
BOOST_DESCRIBE_STRUCT(Decision, (), (held, done, failed, revision))

struct Entry {
    std::string file;   // its name in the spool
    Envelope envelope;  // whose `held` has become the parts, and whose `paid` grows
    std::vector<Part> parts;
    std::map<std::uint32_t, Reason> reasons;
    std::vector<Attempt> attempts;  // the latest few
    RecipientSet held_at_first;
    bool has_blind_copies = false;  // the MTA has had a part, and has made those that go with the whole message
    Decision decision;              // a copy, if the message store is too slow to ask each time
    std::vector<Charge> reserved;   // room that the limiter keeps for its next try
    // Queue::refile() sets those from here to the tags. In an entry of format 1 they are empty until then.
    std::string ordered_by;  // its owner
    std::uint32_t track = 0;
    std::string priority;  // the name of the [[priority]] that the next two come from, if any
    Level level = Level::normal;
    std::optional<Duration> lifetime;  // if it is not the queue's
    std::vector<Tag> tags;             // sorted
    std::uint64_t version = 0;         // as a shared schedule has it; 0 if it is new

    static Entry of(std::string file, Envelope envelope, QueueTime clock);

    [[nodiscard]] const std::string& id() const { return envelope.id; }
    // Whether it goes without a verdict and without a charge: a report, a notice, or mail that has passed already.
    [[nodiscard]] bool is_outside_rules(const Standing& standing) const {
        return standing.returning || envelope.is_notice || standing.is_held_by(passed_rule);
    }
    [[nodiscard]] Lane lane_of(const Standing& standing) const;
    [[nodiscard]] std::set<Lane> lanes() const;
    // What a turn for these lanes is about: the first part in each, and the standing of the first of those, with the
    // holds of them all. A report is one for all parts, and tells of all that has failed.
    [[nodiscard]] Part first_parts_in(const std::vector<Lane>& turns_lanes) const;
    // Each of these is the earliest among its parts.
    [[nodiscard]] std::optional<TimePoint> due() const;
    [[nodiscard]] std::optional<QueueTime> birth() const;
    // The recipients whose standing passes the test.
    [[nodiscard]] RecipientSet recipients(const std::function<bool(const Standing&)>& test) const;
    [[nodiscard]] RecipientSet recipients() const;

    // These ignore recipients that are no longer in a part. The second changes several groups of recipients, each in
    // its own way, in one pass over the parts.
    void change(const RecipientSet& recipients, const std::function<void(Standing&)>& how);
    void change(const std::vector<RecipientSet>& groups, const std::function<void(std::size_t group, Standing&)>& how);
    void remove(const RecipientSet& recipients);

    // Takes the parts out of their lanes whose release_hours are not now. Returns whether any are.
    bool step_out_for_hours(const ReleaseHours& hours, TimePoint now, QueueTime clock);
    // Puts the parts in their lanes whose timers have ended.
    void end_timers(TimePoint now, QueueTime clock);

    void note_attempt(Attempt attempt);
};
BOOST_DESCRIBE_STRUCT(Entry, (),
                      (file, envelope, parts, reasons, attempts, held_at_first, has_blind_copies, decision, reserved,
                       ordered_by, track, priority, level, lifetime, tags))

// The limiter's view of these recipients of the message, which have this standing.
HeldMail held_mail(const Entry& entry, const RecipientSet& recipients, const Standing& standing = {});

}  // namespace mailweir
