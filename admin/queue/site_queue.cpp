#include "admin/queue/site_queue.hpp"

#include "delayq/protocol/mta_queue.hpp"

namespace mailweir {
namespace {

void append_page(QueuePage& all, QueuePage page) {
    if (!page.mail.empty())
        all.keep_deleted = all.mail.empty() ? page.keep_deleted : std::min(all.keep_deleted, page.keep_deleted);
    std::ranges::move(page.mail, std::back_inserter(all.mail));
    std::ranges::move(page.warnings, std::back_inserter(all.warnings));
    all.keys.merge(page.keys);
    all.paused = all.paused || page.paused;
}

NodeReplies<AskHeldCounts::Reply> counts_of_each_queue(Nodes& nodes, const std::set<std::string>& keys) {
    constexpr std::size_t at_a_time = 100;
    return Nodes::on_each(nodes.with_queues(), [&](const Node& node) {
        AskHeldCounts::Reply counts;
        for (auto key = keys.begin(); key != keys.end();) {
            AskHeldCounts request;
            while (key != keys.end() && request.keys.size() < at_a_time) request.keys.insert(*key++);
            counts.merge(nodes.call(node, NodePart::delayq, request, std::chrono::seconds(5)));
        }
        return counts;
    });
}

}  // namespace

SiteQueue::SiteQueue(Nodes& nodes, const Selection& selection)
    : nodes_(nodes), is_of_deleted_(selection.deleted), all_(nodes.all()), with_queues_(nodes.with_queues()) {
    if (selection.audit_id && !selection.deleted) throw Failure(EX_USAGE, "an audit ID selects only deleted mail");
    if (selection.node) with_queues_ = all_ = {nodes.named(*selection.node)};
}

const std::vector<Node>& SiteQueue::nodes_at(std::string_view id) const {
    return is_of_deleted_ || is_in_mta_queue(id) ? all_ : with_queues_;
}

QueuePage SiteQueue::ask_node(const Node& node, const QueueCommand& command) {
    QueuePage page;
    if (is_of_deleted_)
        page = nodes_.call(node, NodePart::delayq, DeletedMailCommand{command});
    else if (is_in_mta_queue(command.only ? command.only->begin()->first : command.after))
        page = nodes_.call(node, NodePart::delayq, MtaQueueCommand{command});
    else
        page = nodes_.call(node, NodePart::delayq, command);
    for (Listing& mail : page.mail) mail.node = node.name;
    return page;
}

// The page ends where the first of the nodes' pages does, since that node's next mail may be older than the others'.
QueuePage SiteQueue::merged(NodeReplies<QueuePage> pages, bool needs_any) {
    if (needs_any) pages.require_any();
    QueuePage all;
    for (auto& [node, page] : pages.replies) {
        if (!page.next.empty() && (all.next.empty() || page.next < all.next)) all.next = page.next;
        append_page(all, std::move(page));
    }
    if (pages.replies.size() > 1) {
        std::erase_if(all.mail, [&](const Listing& mail) { return !all.next.empty() && mail.id > all.next; });
        std::ranges::stable_sort(all.mail, {}, &Listing::id);
    }
    pages.add_warnings("its mail is left out", all.warnings);
    for (SilentNode& one : pages.silent) {
        for (std::vector<Node>* nodes : {&all_, &with_queues_})
            std::erase_if(*nodes, [&](const Node& node) { return node.id == one.node.id; });
        silent_.push_back(std::move(one));
    }
    return all;
}

QueuePage SiteQueue::ask(QueueCommand command) {
    command.selection.node.reset();
    const bool is_for_mta = is_in_mta_queue(command.after);
    const bool names_mail = !command.selection.ids.empty();
    const auto is_elsewhere = [&](const std::string& id) { return is_in_mta_queue(id) != is_for_mta; };
    const bool names_others = !is_of_deleted_ && std::erase_if(command.selection.ids, is_elsewhere) > 0;
    QueuePage page;
    if (!names_others || !command.selection.ids.empty())
        page =
            merged(Nodes::on_each(nodes_at(command.after), [&](const Node& node) { return ask_node(node, command); }),
                   !is_for_mta || nodes_.all().size() == 1);
    // Of the nodes that share a queue, only one has been asked whether its MTA holds any mail.
    const bool may_go_on = names_others || (!names_mail && !is_of_deleted_ && all_.size() > with_queues_.size());
    if (may_go_on && !is_for_mta && page.next.empty()) page.next = mta_id_prefix;
    return page;
}

QueuePage SiteQueue::act_on(const std::vector<Listing>& mail, const QueueCommand& command) {
    const auto act_on_node = [&](const Node& node) {
        QueueCommand action = command;
        action.selection.node.reset();
        auto& only = action.only.emplace();
        for (const Listing& one : mail)
            if (one.node == node.name) only[one.id] = one.positions;
        QueuePage done;
        // A sidecar stops when it has had the page for long, so that releases can go on.
        while (!only.empty()) {
            QueuePage part = ask_node(node, action);
            only.erase(only.begin(), part.next.empty() ? only.end() : only.upper_bound(part.next));
            append_page(done, std::move(part));
        }
        return done;
    };
    return merged(Nodes::on_each(nodes_at(mail.front().id), act_on_node), true);
}

bool SiteQueue::check_ids(const Selection& selection) {
    if (!is_of_deleted_ && std::ranges::none_of(selection.ids, [&](const std::string& id) { return is_spread(id); }))
        return false;
    std::set<std::string> missing(selection.ids.begin(), selection.ids.end());
    QueueCommand command{
        .selection = {.ids = selection.ids, .skips_gone = true, .scope = selection.scope, .deleted = is_of_deleted_}};
    do {
        const QueuePage page = ask(command);
        for (const Listing& mail : page.mail) missing.erase(mail.id);
        command.after = page.next;
    } while (!command.after.empty());
    if (missing.empty()) return true;
    const std::string id = in_quotes(*missing.begin());
    if (!silent_.empty()) throw Failure(EX_TEMPFAIL, silent_.front().text("message " + id + " cannot be found"));
    throw Failure(EX_NOINPUT, is_of_deleted_ ? "no deleted message that can be restored has the ID " + id
                                             : no_held_message(*missing.begin()));
}

AskHeldCounts::Reply held_counts(Nodes& nodes, const std::set<std::string>& keys) {
    if (keys.empty()) return {};
    const NodeReplies<AskHeldCounts::Reply> each = counts_of_each_queue(nodes, keys);
    AskHeldCounts::Reply sums;
    if (!each.silent.empty()) return sums;
    for (const auto& [node, counts] : each.replies) {
        if (counts.empty()) return {};
        for (const auto& [key, count] : counts) sums[key] += count;
    }
    return sums;
}

std::set<std::string> keys_in_several_queues(Nodes& nodes, const std::set<std::string>& keys) {
    if (keys.empty() || nodes.with_queues().size() == 1) return {};
    std::set<std::string> as_counted;
    for (const std::string& typed : keys) as_counted.insert(key_of_typed(typed));
    std::set<std::string> seen;
    std::set<std::string> several;
    for (const auto& [node, counts] : counts_of_each_queue(nodes, as_counted).replies)
        for (const auto& [key, count] : counts)
            if (count > 0 && !seen.insert(key).second) several.insert(key_as_typed(key));
    return several;
}

}  // namespace mailweir
