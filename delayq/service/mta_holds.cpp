#include "delayq/service/mta_holds.hpp"

#include "common/base/losses.hpp"
#include "common/control/call.hpp"
#include "common/mail/mime.hpp"
#include "common/storage/checksum.hpp"
#include "delayq/service/listing.hpp"
#include "delayq/service/selector.hpp"
#include "limiter/decision/freeze.hpp"
#include "spool/spool_name.hpp"

namespace mailweir {
namespace {

using namespace std::chrono_literals;
using Stage = MtaHold::Stage;

constexpr std::string_view first_line = "mailweir mta-holds 1\n";
constexpr std::string_view trouble = "freezes do not reach the MTA's queue";
// Mail that passed just before a freeze takes a moment to show in the logs and in the MTA's queue.
constexpr Duration time_to_show = 10s;

// Postfix uses a short ID again once its message has gone.
const MtaQueueItem* item_of(const PassedMessage& mail, const MtaQueue& queue) {
    const auto found = queue.find(mail.queue_id);
    return found != queue.end() && found->second.arrived <= mail.time + 1s ? &found->second : nullptr;
}

// Returns no more IDs than the helper can trace in a few seconds.
std::vector<std::string> untraced_in(const MtaQueue& queue, const std::set<std::string>& examined) {
    constexpr std::size_t most = 20'000;
    std::vector<std::string> ids;
    for (const auto& [id, item] : queue)
        if (!item.is_held && !examined.contains(id) && ids.size() < most) ids.push_back(id);
    return ids;
}

// Returns the hold in the form that a Selector reads.
Entry entry_of(const std::string& id, const MtaHold& hold, const Freezes& freezes) {
    const PassedMessage& mail = hold.mail;
    Entry entry{.envelope = {.id = id, .queue_id = mail.queue_id, .arrived = mail.time, .message = mail.message}};
    entry.envelope.subject = mail.subject;
    Standing standing{.phase = hold.is_kept ? Phase::manual : Phase::frozen};
    for (const auto& [key, since] : freezes) standing.holds.push_back(frozen_hold(key));
    entry.parts = {{first_recipients(mail.message.recipients.size()), std::move(standing)}};
    return entry;
}

Listing listing_of(const Entry& entry) {
    const auto& [recipients, standing] = entry.parts.front();
    Listing listing = listing_of_envelope(entry, recipients);
    listing.state = counted_state(standing);
    listing.reason = "it is in the MTA's queue";
    for (const Hold& hold : standing.holds) listing.holds.push_back({hold.rule, key_as_typed(hold.key)});
    return listing;
}

}  // namespace

MtaHolds::MtaHolds(StateDir state, const QueueSettings& settings, HistoryWriter& history)
    : state_(std::move(state)), history_(history), has_any_(std::filesystem::exists(state_.mta_holds())) {
    configure(settings);
    loop_.every(1s, [this] { each_second(); });
    loop_.start();
}

void MtaHolds::configure(const QueueSettings& settings) {
    releases_.follow_helper(settings.mta_helper);
    loop_.post([this, helper = settings.mta_helper, addresses = settings.addresses] {
        helper_ = helper;
        addresses_ = addresses;
    });
}

void MtaHolds::each_second() {
    releases_.flush();
    if (!releases_.is_on() && !has_any_) {
        end_loss(trouble);
        return;
    }
    try {
        const bool has_changed = follow_freezes();
        const bool is_pending =
            std::ranges::any_of(holds_, [](const auto& of_id) { return of_id.second.stage == Stage::wanted; });
        const bool is_due = system_now() >= reconciled_ + (unread_since_ || is_pending || has_failed_ ? 3s : 60s);
        if (has_changed || is_due) reconcile();
    } catch (const std::exception& error) {
        if (begin_loss(trouble, error.what())) log_.error("error", {{"reason", error.what()}, {"effect", trouble}});
    }
}

bool MtaHolds::follow_freezes() {
    const bool is_first = !freezes_;
    if (is_first) {
        load();
        freezes_.emplace(state_.directives());
    }
    freezes_->refresh();
    std::vector<Directive> changes = freezes_->take_changes();
    std::erase_if(changes, [](const Directive& change) { return change.kind != Directive::Kind::freeze; });
    if (is_first || std::ranges::any_of(changes, &Directive::in_force)) {
        unread_since_ = TimePoint();
        last_freeze_ = system_now();
        examined_.clear();
    }
    if (!freezes_->directives().has_freezes()) unread_since_.reset();
    return is_first || !changes.empty();
}

void MtaHolds::reconcile() {
    reconciled_ = system_now();
    has_failed_ = true;
    const MtaQueue queue = unread_since_ || !holds_.empty() ? ask_helper({}) : MtaQueue();
    follow_queue(queue);
    if (unread_since_) find_frozen_mail(queue);
    hold_and_release();  // before the tracing, which takes longer
    if (unread_since_) {
        find_requeued_mail(queue);
        hold_and_release();
        const bool is_done = reconciled_ >= last_freeze_ + time_to_show && untraced_in(queue, examined_).empty();
        unread_since_ = is_done ? std::nullopt : std::optional(last_freeze_ - time_to_show);
    }
    if (!unread_since_) examined_.clear();
    has_failed_ = false;
    end_loss(trouble);
}

void MtaHolds::hold_and_release() {
    std::vector<std::string> to_hold;
    std::vector<std::string> to_release;
    for (const auto& [id, hold] : holds_) {
        if (hold.stage == Stage::wanted) to_hold.push_back(id);
        if (hold.stage == Stage::held && !hold.is_kept && !is_stopped(hold.mail)) to_release.push_back(id);
    }
    save();
    change(Verb::hold, to_hold, nullptr);
    change(Verb::release, to_release, nullptr);
}

std::set<std::string> MtaHolds::queue_ids_of_holds() const {
    std::set<std::string> ids;
    for (const auto& [id, hold] : holds_) ids.insert(hold.mail.queue_id);
    return ids;
}

void MtaHolds::want_if_stopped(PassedMessage mail, std::set<std::string>& known_ids) {
    if (!is_stopped(mail) || !known_ids.insert(mail.queue_id).second) return;
    mail.subject = decoded_subject(mail.subject);
    std::string id = std::string(mta_id_prefix) + message_id_at(mail.time);
    holds_[std::move(id)] = {std::move(mail)};
}

void MtaHolds::find_frozen_mail(const MtaQueue& queue) {
    if (queue.empty()) return;
    std::set<std::string> known = queue_ids_of_holds();
    releases_.flush();
    read_passed_logs(state_.passed(), unread_since_.value_or(TimePoint()), [&](PassedMessage mail) {
        const MtaQueueItem* item = item_of(mail, queue);
        if (item == nullptr || item->is_held) return;
        // A filter may hand mail back by the sendmail command.
        if (!mail.message.local) examined_.insert(mail.queue_id);
        want_if_stopped(std::move(mail), known);
    });
}

void MtaHolds::find_requeued_mail(const MtaQueue& queue) {
    const ChangeMtaQueue request{.ids_to_trace = untraced_in(queue, examined_)};
    if (request.ids_to_trace.empty()) return;
    const MtaQueue traced = ask_helper(request);
    std::multimap<std::string, std::string> later_ids;
    for (const auto& [id, item] : traced)
        for (const std::string& earlier : item.earlier_ids) later_ids.emplace(earlier, id);

    // Of the mail that has had an earlier ID, the last that passed before the message arrived is its origin.
    std::map<std::string, PassedMessage> origins;
    const auto take = [&](const PassedMessage& mail) {
        for (const std::string& earlier : {mail.queue_id, mail.first_queue_id})
            for (auto [place, end] = later_ids.equal_range(earlier); place != end; ++place) {
                const std::string& id = place->second;
                if (id != mail.queue_id && mail.time <= traced.at(id).arrived + 5s && mail.time > origins[id].time)
                    origins[id] = mail;
            }
    };
    if (!later_ids.empty()) read_passed_logs(state_.passed(), TimePoint(), take);

    std::set<std::string> known = queue_ids_of_holds();
    for (auto& [id, mail] : origins) {
        if (traced.at(id).is_held) continue;
        mail.queue_id = id;
        mail.time = std::max(mail.time, traced.at(id).arrived);
        want_if_stopped(std::move(mail), known);
    }
    // A trace can miss a message that the MTA is just moving, so one that found nothing is repeated for a while.
    const bool is_last_try = reconciled_ >= last_freeze_ + time_to_show;
    for (const std::string& id : request.ids_to_trace)
        if (is_last_try || origins.contains(id)) examined_.insert(id);
}

void MtaHolds::follow_queue(const MtaQueue& queue) {
    for (auto place = holds_.begin(); place != holds_.end();) {
        MtaHold& hold = place->second;
        const MtaQueueItem* item = item_of(hold.mail, queue);
        if (item != nullptr && item->is_held && hold.stage == Stage::wanted) hold.stage = Stage::held;
        if (item != nullptr && !item->is_held) {
            if (hold.stage == Stage::held) {
                hold.is_kept = false;
                hold.mail.overruled = freezes_of(hold.mail);
            }
            hold.stage = is_stopped(hold.mail) ? Stage::wanted : Stage::released;
        }
        const bool is_over = item == nullptr || (hold.stage == Stage::released && freezes_of(hold.mail).empty());
        place = is_over ? holds_.erase(place) : std::next(place);
    }
}

void MtaHolds::change(Verb verb, const std::vector<std::string>& ids, const QueueCommand* order) {
    if (ids.empty()) return;
    ChangeMtaQueue request{verb};
    for (const std::string& id : ids) request.queue_ids.push_back(holds_.at(id).mail.queue_id);
    const MtaQueue queue = ask_helper(request);
    for (const std::string& id : ids) {
        const PassedMessage& mail = holds_.at(id).mail;
        const MtaQueueItem* item = item_of(mail, queue);
        if (verb == Verb::remove ? item != nullptr : item == nullptr || item->is_held != (verb == Verb::hold)) continue;
        constexpr std::array actions{"mta_hold", "mta_release", "mta_delete"};
        LogFields fields{{"id", id}};
        if (order != nullptr) fields += operator_fields(*order);
        log_.about(mail.queue_id).info(actions.at(static_cast<std::size_t>(verb)), fields);
        if (order == nullptr) continue;
        HistoryEvent event =
            HistoryEvent::of(verb == Verb::remove ? HistoryEvent::Kind::deleted : HistoryEvent::Kind::let_go,
                             mail.message, first_recipients(mail.message.recipients.size()), fields);
        event.queue_id = mail.queue_id;
        event.subject = mail.subject;
        history_.note(std::move(event));
    }
    follow_queue(queue);
    save();
}

MtaQueue MtaHolds::ask_helper(const ChangeMtaQueue& request) const {
    ControlClient helper("mta-helper", helper_, 50s);
    return call(helper, request);
}

Freezes MtaHolds::freezes_of(const PassedMessage& mail) {
    return freezes_ ? freezes_->directives().freezes_of(mail.message, addresses_) : Freezes();
}

// Of a release and a freeze, the later wins.
bool MtaHolds::is_stopped(const PassedMessage& mail) {
    return !std::ranges::includes(mail.overruled, freezes_of(mail));
}

std::future<std::string> MtaHolds::work_on(const MtaQueueCommand& request) {
    return loop_.post_for_reply([this, request] { return pack(page_for(request.command)); });
}

QueuePage MtaHolds::page_for(const QueueCommand& request) {
    std::string why_stale;
    try {
        const bool is_first_page = request.after <= mta_id_prefix && !request.only;
        const bool is_in_use = releases_.is_on() || has_any_;
        if (is_in_use &&
            (follow_freezes() || (is_first_page && (unread_since_ || has_failed_ || system_now() > reconciled_ + 2s))))
            reconcile();
    } catch (const std::exception& error) {
        why_stale = error.what();
    }
    QueuePage page = select(request);
    if (!why_stale.empty()) page.warnings.push_back(std::string(trouble) + ": " + why_stale);
    if (request.verb != QueueAction::list && !page.mail.empty()) act(request, page);
    return page;
}

QueuePage MtaHolds::select(const QueueCommand& request) {
    constexpr std::uint64_t recipients_in_page = 20'000;
    const Selection& selection = request.selection;
    const std::set<std::string> named(selection.ids.begin(), selection.ids.end());
    for (const std::string& id : named)
        if (const auto found = holds_.find(id);
            !selection.skips_gone && !request.only &&
            (found == holds_.end() || found->second.stage != Stage::held ||
             (!selection.scope.is_whole_site() &&
              !selection.scope.has_domain(domain_of_owner(found->second.mail.message, addresses_)))))
            throw Failure(EX_NOINPUT, "there is no held message " + id);

    Selector selector(selection, addresses_, system_now());
    QueuePage page;
    std::uint64_t recipients = 0;
    for (auto place = holds_.upper_bound(request.after); place != holds_.end(); ++place) {
        const auto& [id, hold] = *place;
        if (hold.stage != Stage::held || (!named.empty() && !named.contains(id))) continue;
        if (request.only && !request.only->contains(id)) continue;
        const Entry entry = entry_of(id, hold, freezes_of(hold.mail));
        // The MTA acts on a message only as a whole.
        const RecipientSet all = entry.recipients();
        if (selector.select(entry) != all || (request.only && request.only->at(id) != all)) continue;
        if (recipients >= recipients_in_page || (request.most > 0 && page.mail.size() == request.most)) {
            page.next = page.mail.back().id;
            break;
        }
        recipients += all.size();
        page.mail.push_back(listing_of(entry));
    }
    page.keys = selector.keys();
    return page;
}

void MtaHolds::act(const QueueCommand& request, QueuePage& page) {
    std::vector<std::string> ids;
    for (const Listing& mail : page.mail) ids.push_back(mail.id);
    if (request.verb == QueueAction::hold) {
        for (const std::string& id : ids) holds_.at(id).is_kept = true;
        return save();
    }
    // A content filter may give the released mail a new ID, whose origin must then be this later record.
    if (request.verb == QueueAction::release)
        for (const std::string& id : ids) {
            PassedMessage mail = holds_.at(id).mail;
            mail.overruled = freezes_of(mail);
            mail.time = system_now();
            releases_.note(mail);
        }
    if (request.verb == QueueAction::release || request.verb == QueueAction::remove)
        change(request.verb == QueueAction::remove ? Verb::remove : Verb::release, ids, &request);
    const auto stays = std::erase_if(page.mail, [this](const Listing& mail) {
        return holds_.contains(mail.id) && holds_.at(mail.id).stage == Stage::held;
    });
    if (stays > 0 && request.verb != QueueAction::flush)
        page.warnings.emplace_back(request.verb == QueueAction::bounce
                                       ? "mail in the MTA's queue cannot be bounced: release or delete it"
                                       : "the MTA has left some of its mail on hold: try again");
}

void MtaHolds::load() {
    if (!std::filesystem::exists(state_.mta_holds())) return;
    const auto packed = checked_content(first_line, read_file(state_.mta_holds()));
    if (!packed)
        throw Failure(EX_DATAERR,
                      state_.mta_holds().native() +
                          " is damaged: remove it, and end the holds in the MTA's queue with its own commands");
    saved_ = *packed;
    holds_ = unpack<std::map<std::string, MtaHold>>(saved_);
}

void MtaHolds::save() {
    has_any_ = !holds_.empty();
    std::string packed = holds_.empty() ? "" : pack(holds_);
    if (packed == saved_) return;
    if (packed.empty())
        std::filesystem::remove(state_.mta_holds());
    else
        replace_file(state_.mta_holds(), with_checksum(first_line, packed));
    saved_ = std::move(packed);
}

}  // namespace mailweir
