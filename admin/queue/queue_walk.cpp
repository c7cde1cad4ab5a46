#include "admin/queue/queue_walk.hpp"

#include <algorithm>

#include "admin/queue/site_queue.hpp"
#include "common/control/call.hpp"
#include "delayq/protocol/mta_queue.hpp"
#include "limiter/service/key_requests.hpp"

namespace mailweir {
namespace {

// `kept` has places in the listing, and not in the envelope.
void narrow_listing(Listing& mail, const RecipientSet& kept) {
    mail.other_recipients += mail.recipients.size() - kept.size();
    keep_only(mail.recipients, kept);
    keep_only(mail.positions, kept);
}

void drop_empty_listings(std::vector<Listing>& mail) {
    std::erase_if(mail, [](const Listing& one) { return one.recipients.empty(); });
}

void keep_by_known(std::vector<Listing>& mail, bool wanted, ControlPeer& milter) {
    AskKnown request;
    for (const Listing& one : mail) request.mail.push_back({one.user, one.sender, one.recipients});
    const AskKnown::Reply known = call(milter, request);
    for (std::size_t i = 0; i < mail.size(); ++i)
        narrow_listing(mail[i],
                       wanted ? known.at(i) : without(first_recipients(mail[i].recipients.size()), known.at(i)));
    drop_empty_listings(mail);
}

// Returns the IDs of the messages that the count has passed over.
std::vector<std::string> keep_counted(std::vector<Listing>& mail, const MailCount& count) {
    std::vector<std::string> uncounted;
    MailCount::Recipients counted = count.recipients_of(mail);
    for (Listing& one : mail) {
        const RecipientSet& allowed = counted[one.id];
        RecipientSet kept;
        for (std::uint32_t at = 0; at < one.positions.size(); ++at)
            if (std::ranges::binary_search(allowed, one.positions[at])) kept.push_back(at);
        if (kept.empty() && count.reaches(one.id)) uncounted.push_back(one.id);
        narrow_listing(one, kept);
    }
    drop_empty_listings(mail);
    return uncounted;
}

class QueueWalker {
public:
    QueueWalker(const QueueWalk& walk, const Admin& admin)
        : walk_(walk),
          queue_(admin.nodes(), walk.selection),
          milter_(admin.milter_client()),
          command_{.selection = walk.selection,
                   .after = walk.slice.after,
                   .by = admin.actor().name,
                   .header = walk.header,
                   .audit_id = walk.audit_id,
                   .purges = walk.purges} {
        command_.selection.scope = admin.actor().scope;
        command_.selection.known.reset();
    }

    QueueWalk::Result run(const PageHandler& on_page) {
        const auto start = std::chrono::steady_clock::now();
        const bool skips_gone =
            walk_.selection.skips_gone ||
            (!walk_.selection.ids.empty() && walk_.slice.after.empty() && queue_.check_ids(command_.selection));
        command_.selection.skips_gone = skips_gone || !walk_.slice.after.empty();
        for (;;) {
            const QueuePage page = next_page();
            for (const Listing& mail : page.mail) result_.totals.add(mail, page);
            result_.silent = queue_.silent();
            result_.matched_keys.insert(page.keys.begin(), page.keys.end());
            result_.paused = result_.paused || page.paused;
            result_.next = page.next;
            on_page(page, result_.totals.messages);

            const bool is_late = walk_.slice.time && std::chrono::steady_clock::now() - start > *walk_.slice.time;
            // A full slice goes on as long as it meets only uncounted mail, so that the result can tell of that mail.
            const bool has_ended = walk_.within ? has_left_mail_ : is_full(0);
            if (page.next.empty() || is_late || has_ended) return result_;
            command_.after = page.next;
            // The first page of each queue checks all its IDs.
            command_.selection.skips_gone = skips_gone || page.next != mta_id_prefix;
        }
    }

private:
    QueuePage next_page() {
        const bool picks = walk_.selection.known || walk_.within || queue_.is_spread(command_.after);
        command_.verb = picks ? QueueAction::list : walk_.action;
        command_.most = picks || walk_.slice.most == 0 ? 0 : walk_.slice.most - result_.totals.messages;
        QueuePage page = queue_.ask(command_);
        // A flush does nothing to the holds in an MTA's queue, so it need not reach every node for them.
        if (walk_.action == QueueAction::flush && page.next == mta_id_prefix) page.next.clear();
        if (command_.verb != QueueAction::list) {
            for (const Listing& mail : page.mail) weigh(mail);
            return page;
        }

        if (const auto& known = walk_.selection.known) keep_by_known(page.mail, *known, milter_);
        std::vector<std::string> uncounted;
        if (walk_.within) {
            uncounted = keep_counted(page.mail, *walk_.within);
            if (walk_.within->stops_by(page.next)) page.next.clear();
        }
        cut_to_slice(page);
        if (walk_.action != QueueAction::list && !page.mail.empty()) act_on(page);
        for (const std::string& id : uncounted)
            if (page.next.empty() || id <= page.next) ++result_.totals.uncounted;
        return page;
    }

    void cut_to_slice(QueuePage& page) {
        std::size_t taken = 0;
        while (taken < page.mail.size() && !is_full(taken)) weigh(page.mail[taken++]);
        has_left_mail_ = taken < page.mail.size();
        if (!has_left_mail_) return;
        page.mail.resize(taken);
        page.next = taken > 0 ? page.mail.back().id : command_.after;
    }

    void act_on(QueuePage& page) {
        QueueCommand action = command_;
        std::tie(action.verb, action.after, action.header) = std::tuple(walk_.action, "", "");
        QueuePage done = queue_.act_on(page.mail, action);
        std::ranges::move(done.warnings, std::back_inserter(page.warnings));
        page.mail = std::move(done.mail);
        page.keep_deleted = done.keep_deleted;
    }

    [[nodiscard]] bool is_full(std::size_t more_messages) const {
        const std::uint64_t most = walk_.slice.most;
        return budget_.is_spent() || (most > 0 && result_.totals.messages + more_messages >= most);
    }

    void weigh(const Listing& mail) {
        if (!walk_.slice.is_bounded_in_bytes) return;
        walk_.weigh ? walk_.weigh(mail, budget_) : budget_.spend(pack(mail));
    }

    const QueueWalk& walk_;
    SiteQueue queue_;
    ControlClient milter_;
    QueueCommand command_;
    PageBudget budget_;
    bool has_left_mail_ = false;  // The slice has no room for some mail of the last page.
    QueueWalk::Result result_;
};

}  // namespace

QueueWalk::Result QueueWalk::run(const Admin& admin, const PageHandler& on_page) const {
    if (slice.most > 0 && selection.ids.size() > slice.most)
        throw Failure(EX_USAGE, "there are more IDs than the limit");
    if (selection.deleted && action != QueueAction::list && action != QueueAction::restore && !purges)
        throw Failure(EX_USAGE, "deleted mail can only be listed, restored, or deleted with --purge");
    return QueueWalker(*this, admin).run(on_page);
}

}  // namespace mailweir
