#include "admin/queue/queue_admin.hpp"

#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "admin/queue/queue_walk.hpp"
#include "admin/queue/site_queue.hpp"
#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "common/control/call.hpp"
#include "delayq/protocol/mta_queue.hpp"
#include "spool/spool_file.hpp"

namespace mailweir {
namespace {

// The content of a message that another node holds.
class RemoteContent final : public Content {
public:
    RemoteContent(Nodes& nodes, Node node, ReadMail request)
        : nodes_(nodes),
          node_(std::move(node)),
          request_(std::move(request)),
          head_(nodes.call(node_, NodePart::delayq, request_)) {}

    [[nodiscard]] std::string headers() const override { return head_.headers; }
    [[nodiscard]] bool at_end() const override { return position_ >= head_.length; }
    std::string read() override {
        request_.offset = position_;
        std::string piece = nodes_.call(node_, NodePart::delayq, request_).bytes;
        position_ += piece.size();
        hash_.add(piece);
        if ((at_end() || piece.empty()) && hash_.value() != head_.checksum)
            throw DamagedFile("its content's checksum is wrong");
        return piece;
    }

private:
    Nodes& nodes_;
    Node node_;
    ReadMail request_;
    MailPiece head_;
    Bytes position_ = 0;
    RunningHash hash_;
};

QueueActionRequest with_own_selection(QueueActionRequest request) {
    if (request.action == QueueAction::restore) request.selection.deleted = true;
    return request;
}

void require_selection(const QueueActionRequest& request) {
    if (request.selection.ids.empty() && !has_filter(request.selection) && !request.all)
        throw Failure(EX_USAGE, "name the mail: give IDs, or --key, --sender, --subject or another selector, or --all");
}

// Returns why some waiting mail has none, or "".
std::string add_outlooks(Nodes& nodes, std::span<Listing> mail, bool continues) {
    std::map<std::string, AskOutlooks> by_node;
    std::set<std::string> keys;
    for (const Listing& one : mail) {
        if (!one.due) continue;
        by_node.try_emplace(one.node, AskOutlooks{.continues = continues}).first->second.mail[one.id] = one.positions;
        for (const CounterId& hold : one.holds)
            if (!hold.key.empty()) keys.insert(hold.key);
    }
    std::vector<Node> asked = nodes.all();
    std::erase_if(asked, [&](const Node& node) { return !by_node.contains(node.name); });
    auto answers = Nodes::on_each(
        asked, [&](const Node& node) { return nodes.call(node, NodePart::delayq, by_node.at(node.name)); });
    std::string trouble = answers.silent.empty() ? "" : answers.silent.front().text("its times are not known");
    std::map<std::string, Outlook> by_id;
    for (auto& [node, outlooks] : answers.replies) {
        by_id.merge(outlooks.by_id);
        if (!outlooks.trouble.empty()) trouble = outlooks.trouble;
    }
    const std::set<std::string> shared = keys_in_several_queues(nodes, keys);
    for (Listing& one : mail) {
        if (one.due &&
            std::ranges::any_of(one.holds, [&](const CounterId& hold) { return shared.contains(hold.key); })) {
            trouble = shared_room;
            continue;
        }
        one.outlook = by_id[one.id];
        // In a long queue one message stands for several, whose timers may end later.
        if (one.outlook.expected && one.state != MailState::paced)
            one.outlook.expected = std::max(one.outlook.expected, one.due);
    }
    return trouble;
}

// A group's name is a hash, which would tell a reader of the audit nothing.
std::set<std::string> groups_in_words(const Listing& mail, const Selection& selection) {
    std::set<std::string> words;
    for (const std::string& name : selection.groups) {
        const GroupBy by = kind_of_group(name);
        if (!by.header.empty()) continue;  // not all readers of the audit may see headers
        for (const std::string& recipient : mail.recipients)
            if (const std::string value = group_value(by, mail, recipient); group_name(by, value) == name)
                words.insert(name.substr(0, name.find(':')) + ' ' + in_quotes(value));
    }
    return words;
}

bool sends_mail(QueueAction action) {
    return action == QueueAction::release || action == QueueAction::bounce || action == QueueAction::flush;
}

// A slice that has touched nothing keeps what the earlier ones have said of the groups.
std::string result_in_words(const AuditEntry& entry, const std::set<std::string>& groups,
                            const std::vector<SilentNode>& silent) {
    const std::size_t earlier = std::min(entry.result.find_first_of(",;"), entry.result.size());
    std::string words =
        counted(entry.messages, "message") +
        (groups.empty() ? entry.result.substr(earlier) : fmt::format(", of {}", fmt::join(groups, ", ")));
    for (const SilentNode& one : silent)
        if (const std::string text = "; " + one.text("its mail was left out"); words.find(text) == std::string::npos)
            words += text;
    return words;
}

}  // namespace

std::pair<Node, Details> QueueAdmin::find_message(const std::string& id) const {
    if (is_in_mta_queue(id))
        throw Failure(EX_NOINPUT, "only the MTA can show a message in its own queue: the list has its queue_id");
    std::string why_not = no_held_message(id);
    auto answers = Nodes::on_each(nodes().with_queues(), [&](const Node& node) -> std::optional<Details> {
        try {
            return nodes().call(node, NodePart::delayq, ShowMail{id, actor().scope});
        } catch (const Failure& failure) {
            if (failure.exit_code() != EX_NOINPUT) throw;
            if (node.is_self) why_not = failure.what();
            return std::nullopt;
        }
    });
    answers.require_any();
    for (auto& [node, details] : answers.replies)
        if (details) {
            details->whole.node = node.name;
            return {node, std::move(*details)};
        }
    if (!answers.silent.empty())
        throw Failure(EX_TEMPFAIL, answers.silent.front().text("message " + in_quotes(id) + " cannot be found"));
    throw Failure(EX_NOINPUT, why_not);
}

void QueueAdmin::open_message(const std::string& id, const std::function<void(const Details&, Content&)>& use) const {
    const auto [node, details] = find_message(id);
    try {
        std::unique_ptr<Content> content;
        if (node.is_self)
            content = std::make_unique<SpoolFile>(details.file);
        else
            content = std::make_unique<RemoteContent>(nodes(), node, ReadMail{id, actor().scope});
        use(details, *content);
    } catch (const DamagedFile& damage) {
        throw Failure(EX_DATAERR, fmt::format("{} is damaged: {}", details.file, damage.what()));
    }
}

QueueListResult QueueAdmin::list_mail(const QueueListRequest& request, const PageHandler& on_page) const {
    KeySummary summary;
    GroupSummary groups(request.group_by.value_or(GroupBy()));
    bool has_forecast = !request.slice.after.empty();
    const auto sum_up = [&](QueuePage page, std::uint64_t so_far) {
        if (request.has_outlooks &&
            std::ranges::any_of(page.mail, [](const Listing& mail) { return mail.due.has_value(); }))
            if (const std::string trouble = add_outlooks(nodes(), page.mail, std::exchange(has_forecast, true));
                !trouble.empty())
                page.warnings.push_back("some mail has no forecast: " + trouble);
        for (const Listing& mail : page.mail) {
            if (request.sum_by_key) summary.add(mail);
            if (request.group_by) groups.add(mail);
        }
        on_page(page, so_far);
    };
    QueueWalk walk{.selection = request.selection, .slice = request.slice};
    if (request.group_by) {
        walk.weigh = GroupWeigher(*request.group_by);
        walk.header = request.group_by->header;
    }
    const QueueWalk::Result found = walk.run(*this, sum_up);
    return {found.totals.messages, found.totals.size, summary.totals(), groups.totals(), found.paused, found.next};
}

QueuePreview QueueAdmin::preview_action(const QueueActionRequest& given, const PageHandler& on_page) const {
    const QueueActionRequest request = with_own_selection(given);
    require_selection(request);
    QueuePreview preview{.as_of = request.selection.as_of.value_or(system_now())};
    QueueWalk walk{.selection = request.selection, .within = request.within, .purges = request.purges};
    walk.selection.as_of = preview.as_of;
    const QueueWalk::Result found = walk.run(*this, [&](const QueuePage& page, std::uint64_t so_far) {
        preview.count.add(page);
        on_page(page, so_far);
    });
    if (found.matched_keys.size() > 1)
        throw Failure(EX_USAGE, fmt::format("--key could mean {}", fmt::join(found.matched_keys, " or ")));
    preview.count.end_slice("");
    preview.totals = found.totals;
    return preview;
}

QueueActionResult QueueAdmin::act_on_mail(const QueueActionRequest& given, const PageHandler& on_page) const {
    const QueueActionRequest request = with_own_selection(given);
    require_selection(request);
    QueueWalk walk{.action = request.dry_run ? QueueAction::list : request.action,
                   .selection = request.selection,
                   .within = request.within,
                   .slice = request.slice,
                   .purges = request.purges};
    QueueActionResult result;
    if (request.needs_preview()) {
        const QueuePreview preview = preview_action(request, ignore_pages);
        if (!request.dry_run) walk.within = result.own_count = preview.count;
    }

    const auto act = [&](AuditEntry& entry) {
        std::set<std::string> groups;
        result.audit_id = walk.audit_id = entry.id;
        const QueueWalk::Result walked = walk.run(*this, [&](const QueuePage& page, std::uint64_t so_far) {
            for (const Listing& mail : page.mail) {
                groups.merge(groups_in_words(mail, request.selection));
                if (request.failed_to_bounce(mail)) continue;
                result.totals.add(mail, page);
                ++entry.messages;
            }
            on_page(page, so_far);
        });
        result.totals.uncounted = walked.totals.uncounted;
        result.waits_for_resume = walked.paused && sends_mail(request.action);
        result.next = walked.next;
        result.silent = walked.silent;
        entry.result = result_in_words(entry, groups, walked.silent);
    };
    if (AuditEntry unwritten; request.dry_run)
        act(unwritten);
    else
        audited_in_slices(fmt::format("queue {}{}", command_name(request.action), request.purges ? " --purge" : ""),
                          selection_in_words(given.selection), request.audit_id, act);
    if (request.action == QueueAction::remove && (request.selection.key || request.selection.user) &&
        result.next.empty())
        on_page(
            {.warnings = warnings_on_mta_queue(request.selection.key.value_or(request.selection.user.value_or("")))},
            result.totals.messages);
    return result;
}

MessageDetails QueueAdmin::show_message(const std::string& id) const {
    MessageDetails message;
    open_message(id, [&](const Details& details, const Content& file) { message = {details, file.headers()}; });
    add_outlooks(nodes(), {&message.details.whole, 1}, false);
    return message;
}

void QueueAdmin::read_message(const std::string& id,
                              const std::function<void(std::string_view piece)>& on_piece) const {
    audited("queue show --raw", id, [&] {
        open_message(id, [&](const Details&, Content& file) {
            while (!file.at_end()) on_piece(file.read());
        });
        return "done";
    });
}

MessageText QueueAdmin::message_text(const std::string& id) const {
    constexpr std::size_t max_read = 4U << 20U;
    MessageText text;
    const auto read = [&](const Details&, Content& file) {
        std::string bytes;
        while (!file.at_end() && bytes.size() < max_read) bytes += file.read();
        text = text_of(bytes);
        text.is_cut = text.is_cut || (!text.text && !file.at_end());
    };
    audited(
        "read body", id,
        [&] {
            open_message(id, read);
            return "done";
        },
        Audit::required);
    return text;
}

PauseResult QueueAdmin::set_paused(bool paused) const {
    require_whole_site();
    PauseResult result{paused};
    audited(paused ? "queue pause" : "queue resume", "", [&] {
        const NodeReplies<bool> before = nodes().ask(nodes().with_queues(), NodePart::delayq, SetPaused{paused});
        before.require_any();
        for (const auto& [node, was_paused] : before.replies) result.changed = result.changed || was_paused != paused;
        result.silent = before.silent;
        return before.silent.empty() ? "done" : before.silent.front().text("its queue is as it was");
    });
    return result;
}

}  // namespace mailweir
