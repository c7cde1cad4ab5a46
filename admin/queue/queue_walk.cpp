#include "admin/queue/queue_walk.hpp"

#include <algorithm>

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
    QueueWalker(const QueueWalk& walk, const StateDir& state, const Actor& actor)
        : walk_(walk),
          sidecar_("delayq", state.delayq_control(), std::chrono::minutes(1)),
          milter_("milter", state.milter_control(), std::chrono::minutes(1)),
          command_{.selection = walk.selection, .after = walk.slice.after, .by = actor.name, .header = walk.header} {
        command_.selection.scope = actor.scope;
        command_.selection.known.reset();
    }

    QueueWalk::Result run(const PageHandler& on_page) {
        const auto start = std::chrono::steady_clock::now();
        for (;;) {
            const QueuePage page = next_page();
            for (const Listing& mail : page.mail) result_.totals.add(mail);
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
            command_.selection.skips_gone = walk_.selection.skips_gone || page.next != mta_id_prefix;
        }
    }

private:
    // A page has mail of one queue: first come those of mailweir's own, and then those of the MTA's.
    QueuePage ask_sidecar(QueueCommand command) {
        const bool is_for_mta = is_in_mta_queue(command.only ? command.only->begin()->first : command.after);
        const auto is_elsewhere = [&](const std::string& id) { return is_in_mta_queue(id) != is_for_mta; };
        const bool names_others = std::erase_if(command.selection.ids, is_elsewhere) > 0;
        QueuePage page;
        if (!names_others || !command.selection.ids.empty())
            page = is_for_mta ? call(sidecar_, MtaQueueCommand{command}) : call(sidecar_, command);
        if (names_others && !is_for_mta && !command.only && page.next.empty()) page.next = mta_id_prefix;
        return page;
    }

    QueuePage next_page() {
        const bool picks = walk_.selection.known || walk_.within;
        command_.verb = picks ? QueueAction::list : walk_.action;
        command_.most = picks || walk_.slice.most == 0 ? 0 : walk_.slice.most - result_.totals.messages;
        QueuePage page = ask_sidecar(command_);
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
        QueueCommand action{.verb = walk_.action, .selection = command_.selection, .by = command_.by};
        auto& only = action.only.emplace();
        for (const Listing& mail : page.mail) only[mail.id] = mail.positions;
        QueuePage done = ask_sidecar(action);
        std::ranges::move(done.warnings, std::back_inserter(page.warnings));
        page.mail = std::move(done.mail);
        if (done.next.empty()) return;
        // The sidecar has run out of time before the end of the page.
        page.next = done.next;
        has_left_mail_ = budget_.is_spent();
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
    ControlClient sidecar_;
    ControlClient milter_;
    QueueCommand command_;
    PageBudget budget_;
    bool has_left_mail_ = false;  // The slice has no room for some mail of the last page.
    QueueWalk::Result result_;
};

}  // namespace

QueueWalk::Result QueueWalk::run(const StateDir& state, const Actor& actor, const PageHandler& on_page) const {
    if (slice.most > 0 && selection.ids.size() > slice.most)
        throw Failure(EX_USAGE, "there are more IDs than the limit");
    return QueueWalker(*this, state, actor).run(on_page);
}

}  // namespace mailweir
