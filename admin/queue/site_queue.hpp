// A SiteQueue shows the queues of all nodes as one. IDs sort by time on every node, so one ID is a cursor in all of
// them, and their pages can be merged. A node that does not answer is left out from then on, and named.
//
// Mail is in one of three places: mailweir's own queue, which nodes may share; the holds in an MTA's queue; and deleted
// mail. Each node has its own of the last two.
#pragma once

#include "delayq/protocol/requests.hpp"
#include "nodes/nodes.hpp"

namespace mailweir {

class SiteQueue {
public:
    // Throws EX_USAGE if the selection names a node that is not known.
    SiteQueue(Nodes& nodes, const Selection& selection);

    // Whether the mail at this cursor is on several nodes. An action there must go through act_on(), since a merged
    // page leaves out what some nodes have sent.
    [[nodiscard]] bool is_spread(const std::string& cursor) const { return nodes_at(cursor).size() > 1; }
    // Returns a page of one place. Throws if no node of mailweir's own queue answers.
    QueuePage ask(QueueCommand command);
    // Does the command to just these recipients of a listed page, and returns what it has touched.
    QueuePage act_on(const std::vector<Listing>& mail, const QueueCommand& command);
    // Throws EX_NOINPUT for the first ID that names no mail. Returns false if it leaves that to the one sidecar.
    bool check_ids(const Selection& selection);

    [[nodiscard]] const std::vector<SilentNode>& silent() const { return silent_; }

private:
    [[nodiscard]] const std::vector<Node>& nodes_at(std::string_view id) const;
    QueuePage ask_node(const Node& node, const QueueCommand& command);
    QueuePage merged(NodeReplies<QueuePage> pages, bool needs_any);

    Nodes& nodes_;
    bool is_of_deleted_;
    std::vector<Node> all_;
    std::vector<Node> with_queues_;
    std::vector<SilentNode> silent_;
};

// Returns how many messages each key has in all queues, or no count if any cannot tell.
AskHeldCounts::Reply held_counts(Nodes& nodes, const std::set<std::string>& keys);

// Returns those of the keys, as they are typed, that have mail in more than one queue. Such queues take turns at the
// key's room, and no node's forecast knows the others' mail.
std::set<std::string> keys_in_several_queues(Nodes& nodes, const std::set<std::string>& keys);
constexpr std::string_view shared_room =
    "several nodes hold mail for one key, and only a shared queue knows their order";

}  // namespace mailweir
