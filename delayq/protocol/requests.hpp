// The command line sends these requests to the sidecar's control socket. Work on many messages goes a page at a time,
// each page a request of its own, so that it neither stalls releases nor needs memory for the whole queue.
#pragma once

#include <set>

#include "delayq/model/totals.hpp"
#include "delayq/protocol/forecast.hpp"

namespace mailweir {

// Describes a held message, or some of its recipients.
struct Listing {
    std::string id;
    std::string queue_id;
    std::string sender;
    std::vector<std::string> recipients;
    Bytes size = 0;
    std::vector<CounterId> holds;  // with keys as they must be typed
    TimePoint arrived;
    std::optional<TimePoint> due;  // the earliest that any of them may go
    MailState state = MailState::paced;
    std::string reason;  // why it is in that state, if the holds do not explain it
    std::string subject;
    std::string user;
    std::string client;
    RecipientSet positions;               // of `recipients` in the envelope
    std::uint64_t other_recipients = 0;   // that the message still has in the queue
    bool is_remainder = false;            // some of its other recipients have been released, or have left the queue
    std::optional<TimePoint> stopped_at;  // the time of the latest freeze that has cancelled an operator's release
    std::string priority;
    Outlook outlook;     // the sidecar leaves it empty: see AskOutlooks
    std::string header;  // the value of the one that a QueueCommand has asked for
};
BOOST_DESCRIBE_STRUCT(Listing, (),
                      (id, queue_id, sender, recipients, size, holds, arrived, due, state, reason, subject, user,
                       client, positions, other_recipients, is_remainder, stopped_at, priority, outlook, header))

enum class QueueAction : std::uint8_t { list, release, remove, bounce, hold, flush };
BOOST_DESCRIBE_ENUM(QueueAction, list, release, remove, bounce, hold, flush)

struct QueuePage {
    std::vector<Listing> mail;   // as it was before the action; only a bounce shows it as it is after
    std::set<std::string> keys;  // the readings of Selection::key that matched
    std::string next;            // the next request's `after`; empty at the end
    bool paused = false;
    std::vector<std::string> warnings;
};
BOOST_DESCRIBE_STRUCT(QueuePage, (), (mail, keys, next, paused, warnings))

struct QueueCommand {
    static constexpr std::string_view name = "mail";
    using Reply = QueuePage;
    QueueAction verb = QueueAction::list;
    Selection selection;
    std::string after;
    std::uint64_t most = 0;  // if set, a page ends with this many messages
    // If set, just these recipients of these messages are selected, as far as they are still there and match.
    std::optional<std::map<std::string, RecipientSet>> only;
    std::string by;      // the operator's name
    std::string header;  // the name of one that each listing is to have
};
BOOST_DESCRIBE_STRUCT(QueueCommand, (), (verb, selection, after, most, only, by, header))

struct Details {
    Listing whole;
    std::vector<Listing> parts;
    Envelope envelope;
    std::vector<Attempt> attempts;
    std::string file;
};
BOOST_DESCRIBE_STRUCT(Details, (), (whole, parts, envelope, attempts, file))

struct ShowMail {
    static constexpr std::string_view name = "show";
    using Reply = Details;
    std::string id;
    Scope scope;
};
BOOST_DESCRIBE_STRUCT(ShowMail, (), (id, scope))

struct SetPaused {
    static constexpr std::string_view name = "pause";
    using Reply = bool;  // whether it was paused before
    bool paused = false;
};
BOOST_DESCRIBE_STRUCT(SetPaused, (), (paused))

// The sidecar has to answer this, since only it knows which groups it has and what its sandbox hides.
struct AskForbiddenRelays {
    static constexpr std::string_view name = "forbidden_relays";
    using Reply = std::vector<std::string>;  // the names of those whose Unix sockets it may not use
};
BOOST_DESCRIBE_STRUCT(AskForbiddenRelays, (), ())

// A rescan checks waiting mail against the rules after they have changed, and finds the mail that is stranded.
struct RescanProgress {
    bool running = false;
    std::uint64_t stranded = 0;  // messages, since the start
    std::uint64_t ticket = 0;
};
BOOST_DESCRIBE_STRUCT(RescanProgress, (), (running, stranded, ticket))

// Without a ticket, this has the sidecar look for changes. With that of its reply, it asks whether they are dealt with.
struct AskRescan {
    static constexpr std::string_view name = "review";
    using Reply = RescanProgress;
    std::uint64_t ticket = 0;
};
BOOST_DESCRIBE_STRUCT(AskRescan, (), (ticket))

// Asks how many messages each key has in the queue. For a login, a sender or a client that is all its mail, whichever
// rule holds it. The reply is empty while the schedule's tags are being made anew.
struct AskHeldCounts {
    static constexpr std::string_view name = "held_counts";
    using Reply = std::map<std::string, std::uint64_t>;
    std::set<std::string> keys;
};
BOOST_DESCRIBE_STRUCT(AskHeldCounts, (), (keys))

}  // namespace mailweir
