// The requests and results of QueueAdmin's methods. They are plain values. Those that the sidecar
// defines, such as Selection, Listing and QueuePage, are passed on as they are.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "admin/queue/group_summary.hpp"
#include "admin/queue/key_summary.hpp"
#include "admin/queue/mail_count.hpp"
#include "delayq/protocol/requests.hpp"
#include "nodes/nodes.hpp"

namespace mailweir {

// Receives each page of mail as it arrives from the sidecar, with the number of messages so far, that page included.
// A page may be empty, and its warnings may repeat those of an earlier one.
using PageHandler = std::function<void(const QueuePage& page, std::uint64_t messages_so_far)>;

inline void ignore_pages(const QueuePage& /*page*/, std::uint64_t /*messages_so_far*/) {}

// Whether the selection has any condition other than message IDs.
bool has_filter(const Selection& selection);
// "key=user:alice@example.org state=frozen"
std::string selection_in_words(const Selection& selection);

// "paced", or "deleted"
const char* state_name(const Listing& mail);

// The operator's word for the action, such as "delete".
std::string_view command_name(QueueAction action);

// A part of the work on a long queue, for a client that must answer soon. By default it is all of it.
struct QueueSlice {
    std::string after;                 // The last part's `next`.
    std::uint64_t most = 0;            // If set, it ends with this many messages.
    std::optional<Duration> time;      // It ends with the first page after this long.
    bool is_bounded_in_bytes = false;  // It ends once its mail, or its groups, have spent a PageBudget.
};

// What an action touches, and what it leaves beside that.
struct MailTotals {
    void add(const Listing& mail, const QueuePage& of_page);

    std::uint64_t messages = 0;
    std::uint64_t recipients = 0;
    Bytes size = 0;
    std::uint64_t partial = 0;           // Messages that stay in the queue for other recipients.
    std::uint64_t other_recipients = 0;  // How many those are.
    std::uint64_t remainders = 0;  // Messages that have been released for other recipients, or have left for them.
    std::uint64_t uncounted = 0;   // Other messages that match, but were not counted.
    std::uint64_t restorable = 0;  // Messages that can be restored after a delete.
    Duration keep_deleted{};       // For how long.
};

struct QueueListRequest {
    Selection selection;
    bool sum_by_key = false;          // This takes memory for each key.
    std::optional<GroupBy> group_by;  // And this for each group.
    QueueSlice slice;
    bool has_outlooks = false;  // Each waiting message is to have its outlook.
};

struct QueueListResult {
    std::uint64_t messages = 0;
    Bytes size = 0;
    std::vector<KeyTotals> by_key;    // The key with the most messages comes first. Empty unless it was asked for.
    std::vector<GroupTotals> groups;  // Likewise.
    bool paused = false;
    std::string next;  // Where the next slice begins; empty at the end.
};

struct QueueActionRequest {
    QueueAction action = QueueAction::list;
    Selection selection;
    bool all = false;      // This must be set for an empty selection to mean all mail.
    bool dry_run = false;  // Only report the mail that the action would touch.
    // With the count of a preview, only the recipients in it are touched, as far as they still match.
    std::optional<MailCount> within;
    QueueSlice slice;
    bool purges = false;   // A delete keeps nothing.
    std::string audit_id;  // Of the slice before, if this one goes on from it.

    // Whether the mail must be previewed before anything is done, since only a pass over all of it shows that a key is
    // ambiguous. act_on_mail() does that itself, unless the client has and gives `within`.
    [[nodiscard]] bool needs_preview() const;
    // Whether this message, from a page of the action, was to be bounced but could not be, and so stays in the queue.
    [[nodiscard]] bool failed_to_bounce(const Listing& mail) const {
        return action == QueueAction::bounce && !dry_run && mail.state == MailState::failed;
    }
};

struct QueuePreview {
    MailTotals totals;
    MailCount count;  // For QueueActionRequest::within.
    TimePoint as_of;  // For Selection::as_of.
};

struct QueueActionResult {
    MailTotals totals;                   // What was acted on, or in a dry run would be.
    bool waits_for_resume = false;       // The action sends mail, but nothing leaves while the queue is paused.
    std::string next;                    // Where the next slice begins; empty at the end.
    std::optional<MailCount> own_count;  // The bound of an action that has had to preview the mail itself.
    std::string audit_id;
    std::vector<SilentNode> silent;  // If there are any, the action is not complete.
};

struct MessageDetails {
    Details details;
    std::optional<std::string> headers;  // As they are stored, not decoded. The web gives them only to an admin.
};

struct PauseResult {
    bool paused = false;
    bool changed = false;  // False if the queue was already in that state.
    std::vector<SilentNode> silent;
};

}  // namespace mailweir
