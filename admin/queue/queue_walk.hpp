// A QueueWalk takes a command through one slice of the queue, a page at a time.
//
// The sidecar knows neither who is a correspondent nor what was counted. If either matters, or the mail is on several
// nodes, each page is first only listed, and the action then names the very recipients that were picked from it. The
// sidecar checks once more that they match the selection, so an action can touch less than was listed, but never more.
#pragma once

#include "admin/admin.hpp"
#include "admin/queue/queue_types.hpp"
#include "common/control/page_budget.hpp"

namespace mailweir {

struct QueueWalk {
    // Is called once for each message of the result, to spend what that message adds to the caller's answer.
    using Weigher = std::function<void(const Listing&, PageBudget&)>;

    struct Result {
        MailTotals totals;
        std::set<std::string> matched_keys;
        bool paused = false;
        std::string next;  // Where the next slice begins; empty at the end.
        std::vector<SilentNode> silent;
    };

    // If it throws midway, the pages that were passed on stay done.
    Result run(const Admin& admin, const PageHandler& on_page) const;

    QueueAction action = QueueAction::list;
    Selection selection;
    std::optional<MailCount> within;  // If set, all other mail is left alone, and only tallied as uncounted.
    QueueSlice slice;
    std::string header;  // The name of one that each listing is to have.
    Weigher weigh;       // Without one, a message weighs as much as its listing.
    std::string audit_id;
    bool purges = false;
};

}  // namespace mailweir
