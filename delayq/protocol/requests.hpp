// The command line sends these requests to the sidecar's control socket. Work on many messages goes a page at a time,
// each page a request of its own, so that it neither stalls releases nor needs memory for the whole queue.
#pragma once

#include <set>

#include "delayq/model/totals.hpp"
#include "delayq/protocol/forecast.hpp"

namespace mailweir {

// One command's deletion of some recipients of a message. It is stored, so its members must keep their names.
struct Deletion {
    RecipientSet recipients;
    TimePoint time;
    std::string by;
    std::string audit_id;
    TimePoint kept_until;  // by the settings of the time at which it is listed
};
BOOST_DESCRIBE_STRUCT(Deletion, (), (recipients, time, by, audit_id, kept_until))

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
    Outlook outlook;                   // the sidecar leaves it empty: see AskOutlooks
    std::string header;                // the value of the one that a QueueCommand has asked for
    std::optional<Deletion> deletion;  // of deleted mail: the latest. Its state is then the one that it had.
    std::string node;                  // that has listed it; the command fills it in
};
BOOST_DESCRIBE_STRUCT(Listing, (),
                      (id, queue_id, sender, recipients, size, holds, arrived, due, state, reason, subject, user,
                       client, positions, other_recipients, is_remainder, stopped_at, priority, outlook, header,
                       deletion, node))

enum class QueueAction : std::uint8_t { list, release, remove, bounce, hold, flush, restore };
BOOST_DESCRIBE_ENUM(QueueAction, list, release, remove, bounce, hold, flush, restore)

struct QueuePage {
    std::vector<Listing> mail;   // as it was before the action; only a bounce shows it as it is after
    std::set<std::string> keys;  // the readings of Selection::key that matched
    std::string next;            // the next request's `after`; empty at the end
    bool paused = false;
    std::vector<std::string> warnings;
    Duration keep_deleted{};  // for how long such mail can be restored after a delete
};
BOOST_DESCRIBE_STRUCT(QueuePage, (), (mail, keys, next, paused, warnings, keep_deleted))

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
    std::string audit_id;
    bool purges = false;  // a delete keeps nothing
};
BOOST_DESCRIBE_STRUCT(QueueCommand, (), (verb, selection, after, most, only, by, header, audit_id, purges))

// What the log and the history say of who has given the command.
inline LogFields operator_fields(const QueueCommand& command) {
    return {{"by", "operator"}, {"operator", command.by}, {"audit_id", command.audit_id}};
}

// A QueueCommand for the mail that this node has deleted and still keeps.
struct DeletedMailCommand {
    static constexpr std::string_view name = "deleted_mail";
    using Reply = QueuePage;
    QueueCommand command;
};
BOOST_DESCRIBE_STRUCT(DeletedMailCommand, (), (command))

inline std::string no_held_message(const std::string& id) {
    return "no held message has the ID " + in_quotes(id) +
           ": for an ID of the MTA's, choose by queue ID; for mail that has gone, see the history";
}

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

struct MailPiece {
    std::string headers;
    std::string bytes;
    Bytes length = 0;  // of the whole content
    std::uint64_t checksum = 0;
};
BOOST_DESCRIBE_STRUCT(MailPiece, (), (headers, bytes, length, checksum))

// Reads a message for a command on another node, which cannot open its file.
struct ReadMail {
    static constexpr std::string_view name = "read_mail";
    using Reply = MailPiece;
    std::string id;
    Scope scope;
    std::optional<Bytes> offset;  // none for the headers alone
};
BOOST_DESCRIBE_STRUCT(ReadMail, (), (id, scope, offset))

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
