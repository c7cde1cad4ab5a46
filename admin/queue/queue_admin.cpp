#include "admin/queue/queue_admin.hpp"

#include <span>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "admin/queue/queue_walk.hpp"
#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "common/control/call.hpp"
#include "delayq/protocol/mta_queue.hpp"
#include "spool/spool_file.hpp"

namespace mailweir {
namespace {

ControlClient sidecar_client(const StateDir& state) {
    return {"delayq", state.delayq_control(), std::chrono::minutes(1)};
}

void require_selection(const QueueActionRequest& request) {
    if (request.selection.ids.empty() && !has_filter(request.selection) && !request.all)
        throw Failure(EX_USAGE, "name the mail: give IDs, or --key, --sender, --subject or another selector, or --all");
}

// Returns why some waiting mail has none, or "".
std::string add_outlooks(ControlPeer& sidecar, std::span<Listing> mail, bool continues) {
    AskOutlooks request{.continues = continues};
    for (const Listing& one : mail)
        if (one.due) request.mail[one.id] = one.positions;
    if (request.mail.empty()) return "";
    Outlooks outlooks = call(sidecar, request);
    for (Listing& one : mail) {
        one.outlook = outlooks.by_id[one.id];
        // In a long queue one message stands for several, whose timers may end later.
        if (one.outlook.expected && one.state != MailState::paced)
            one.outlook.expected = std::max(one.outlook.expected, one.due);
    }
    return outlooks.trouble;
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

}  // namespace

// Asks the sidecar about a message, and opens its spool file for `use`.
void QueueAdmin::open_message(const std::string& id, const std::function<void(const Details&, SpoolFile&)>& use) const {
    if (is_in_mta_queue(id))
        throw Failure(EX_NOINPUT, "only the MTA can show a message in its own queue: the list has its queue_id");
    ControlClient sidecar = sidecar_client(state());
    const Details details = call(sidecar, ShowMail{id, actor().scope});
    try {
        SpoolFile file(details.file);
        use(details, file);
    } catch (const DamagedFile& damage) {
        throw Failure(EX_DATAERR, fmt::format("{} is damaged: {}", details.file, damage.what()));
    }
}

QueueListResult QueueAdmin::list_mail(const QueueListRequest& request, const PageHandler& on_page) const {
    KeySummary summary;
    GroupSummary groups(request.group_by.value_or(GroupBy()));
    ControlClient sidecar = sidecar_client(state());
    bool has_forecast = !request.slice.after.empty();
    const auto sum_up = [&](QueuePage page, std::uint64_t so_far) {
        if (request.has_outlooks &&
            std::ranges::any_of(page.mail, [](const Listing& mail) { return mail.due.has_value(); }))
            if (const std::string trouble = add_outlooks(sidecar, page.mail, std::exchange(has_forecast, true));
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
    const QueueWalk::Result found = walk.run(state(), actor(), sum_up);
    return {found.totals.messages, found.totals.size, summary.totals(), groups.totals(), found.paused, found.next};
}

QueuePreview QueueAdmin::preview_action(const QueueActionRequest& request, const PageHandler& on_page) const {
    require_selection(request);
    QueuePreview preview{.as_of = request.selection.as_of.value_or(system_now())};
    QueueWalk walk{.selection = request.selection, .within = request.within};
    walk.selection.as_of = preview.as_of;
    const QueueWalk::Result found = walk.run(state(), actor(), [&](const QueuePage& page, std::uint64_t so_far) {
        preview.count.add(page);
        on_page(page, so_far);
    });
    if (found.matched_keys.size() > 1)
        throw Failure(EX_USAGE, fmt::format("--key could mean {}", fmt::join(found.matched_keys, " or ")));
    preview.count.end_slice("");
    preview.totals = found.totals;
    return preview;
}

QueueActionResult QueueAdmin::act_on_mail(const QueueActionRequest& request, const PageHandler& on_page) const {
    require_selection(request);
    QueueWalk walk{request.dry_run ? QueueAction::list : request.action, request.selection, request.within,
                   request.slice};
    QueueActionResult result;
    if (request.needs_preview()) {
        const QueuePreview preview = preview_action(request, ignore_pages);
        if (!request.dry_run) walk.within = result.own_count = preview.count;
    }

    std::set<std::string> groups;
    const auto note_page = [&](const QueuePage& page, std::uint64_t so_far) {
        for (const Listing& mail : page.mail) {
            if (!request.failed_to_bounce(mail)) result.totals.add(mail);
            groups.merge(groups_in_words(mail, request.selection));
        }
        on_page(page, so_far);
    };
    const auto act = [&] {
        const QueueWalk::Result walked = walk.run(state(), actor(), note_page);
        const bool sends_mail = request.action != QueueAction::remove && request.action != QueueAction::hold;
        result.totals.uncounted = walked.totals.uncounted;
        result.waits_for_resume = walked.paused && sends_mail;
        result.next = walked.next;
        return fmt::format("{}{}{}", counted(result.totals.messages, "message"), groups.empty() ? "" : ", of ",
                           fmt::join(groups, ", "));
    };
    if (request.dry_run)
        act();
    else
        audited("queue " + std::string(command_name(request.action)), selection_in_words(request.selection), act);
    if (request.action == QueueAction::remove && (request.selection.key || request.selection.user) &&
        result.next.empty())
        on_page(
            {.warnings = warnings_on_mta_queue(request.selection.key.value_or(request.selection.user.value_or("")))},
            result.totals.messages);
    return result;
}

MessageDetails QueueAdmin::show_message(const std::string& id) const {
    MessageDetails message;
    open_message(id, [&](const Details& details, const SpoolFile& file) { message = {details, file.headers()}; });
    ControlClient sidecar = sidecar_client(state());
    add_outlooks(sidecar, {&message.details.whole, 1}, false);
    return message;
}

void QueueAdmin::read_message(const std::string& id,
                              const std::function<void(std::string_view piece)>& on_piece) const {
    audited("queue show --raw", id, [&] {
        open_message(id, [&](const Details&, SpoolFile& file) {
            while (!file.at_end()) on_piece(file.read());
        });
        return "done";
    });
}

MessageText QueueAdmin::message_text(const std::string& id) const {
    constexpr std::size_t max_read = 4U << 20U;
    MessageText text;
    const auto read = [&](const Details&, SpoolFile& file) {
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
    ControlClient sidecar = sidecar_client(state());
    require_whole_site();
    bool was_paused = false;
    audited(paused ? "queue pause" : "queue resume", "", [&] {
        was_paused = call(sidecar, SetPaused{paused});
        return "done";
    });
    return {paused, was_paused != paused};
}

}  // namespace mailweir
