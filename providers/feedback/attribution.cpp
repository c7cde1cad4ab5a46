#include "providers/feedback/attribution.hpp"

#include "common/mail/address.hpp"
#include "common/storage/record.hpp"
#include "limiter/model/provider.hpp"

namespace mailweir {
namespace {

// A filter that is a command hands mail back by the sendmail command, whose lines may come before or after its own.
constexpr Duration wait_for_command = std::chrono::seconds(3);
// After a restart the sidecar takes a few seconds to tell of its releases.
constexpr Duration wait_for_sidecar = std::chrono::seconds(15);

bool may_be_to_filter(const maillog::DeliveryAttempt& attempt) {
    return attempt.status == maillog::DeliveryAttempt::Status::sent && attempt.address().empty() && !attempt.to_mailbox;
}

}  // namespace

void Attribution::note_mail(PassedMail passed, TimePoint now) {
    auto& [queue_id, message, is_release, label] = passed;
    // A release's ID is only its relay's word.
    if (const auto known = is_release ? file_.mail(queue_id) : std::nullopt; known && known->is_certain) return;
    QueuedMail mail{.is_certain = is_release || !message.local, .label = std::move(label)};
    for (std::uint32_t i = 0; i < message.recipients.size(); ++i)
        mail.recipients.emplace(normal_address(message.recipients[i], ""), i);
    mail.message = std::move(message);
    file_.put(queue_id, mail, now);
    settle(queue_id, false, now);
}

void Attribution::note_new_id(std::string_view earlier, std::string_view later, TimePoint now) {
    add({.attempt = {.queue_id = std::string(earlier)}, .next_id = std::string(later)}, now);
}

void Attribution::note_expiry(std::string_view queue_id, TimePoint now) {
    add({.attempt = {.queue_id = std::string(queue_id), .text = "it has expired in the MTA's queue"},
         .outcome = {.at = now},
         .is_expiry = true},
        now);
}

void Attribution::note_attempt(maillog::DeliveryAttempt attempt, Outcome outcome, std::string after_filter,
                               TimePoint now) {
    add({std::move(attempt), std::move(outcome), std::move(after_filter)}, now);
}

void Attribution::add(Line line, TimePoint now) {
    constexpr std::size_t max_waiting = 50'000;
    const std::string queue_id = line.attempt.queue_id;
    const bool is_first = !waiting_.contains(queue_id);
    waiting_[queue_id].push_back(std::move(line));
    if (is_first) deadlines_.emplace(now, queue_id);
    if (deadlines_.size() > max_waiting) settle(deadlines_.extract(std::prev(deadlines_.end())).mapped(), true, now);
}

// Lines are taken up here and not as they are read, so that the mail's record is written once for many recipients.
void Attribution::end_waits(TimePoint until, TimePoint now) {
    while (!deadlines_.empty() && deadlines_.begin()->first <= until) {
        const std::string queue_id = deadlines_.extract(deadlines_.begin()).mapped();
        const auto lines = waiting_.find(queue_id);
        if (lines == waiting_.end()) continue;
        if (!waited_.insert(queue_id).second) {
            settle(queue_id, true, now);
            continue;
        }
        settle(queue_id, false, now);
        if (waiting_.contains(queue_id))
            deadlines_.emplace(now + (file_.mail(queue_id) ? wait_for_command : wait_for_sidecar), queue_id);
    }
}

void Attribution::settle(const std::string& queue_id, bool is_overdue, TimePoint now) {
    const auto found = waiting_.find(queue_id);
    if (found == waiting_.end()) return;
    bool awaits_filter = false;
    for (Line& line : found->second) {
        if (!line.next_id.empty() || !may_be_to_filter(line.attempt)) continue;
        line.next_id = arrivals_.id_after_filter(line.attempt);
        awaits_filter = awaits_filter || line.next_id.empty();
    }
    std::optional<QueuedMail> mail = file_.mail(queue_id);
    if (!is_overdue && (!mail || !mail->is_certain || awaits_filter)) return;

    const std::vector<Line> lines = std::move(waiting_.extract(found).mapped());
    waited_.erase(queue_id);
    if (!mail) return;
    std::map<std::string, std::optional<QueuedMail>> passed_on;
    for (const Line& line : lines) apply(line, *mail, passed_on);
    file_.put(queue_id, *mail, now);
    for (const auto& [next_id, next] : passed_on) {
        if (!next) continue;
        file_.put(next_id, *next, now);
        settle(next_id, false, now);
    }
}

void Attribution::apply(const Line& line, QueuedMail& mail,
                        std::map<std::string, std::optional<QueuedMail>>& passed_on) {
    if (line.is_expiry) {
        for (const auto& [address, position] : mail.recipients)
            if (mail.done.insert(position).second) note_in_history(line, position, mail);
        return;
    }
    const bool is_for_all = line.attempt.given.empty();
    const auto recipient = mail.recipients.find(normal_address(line.attempt.given, ""));
    if (!is_for_all && recipient == mail.recipients.end()) return;
    if (line.next_id.empty())
        return attribute(line, is_for_all ? std::nullopt : std::optional(recipient->second), mail);

    // A filter has taken the mail. That is no outcome yet, but ends a deferral while the filter was down.
    if (!is_for_all) attribute({.attempt = {.status = line.attempt.status}}, recipient->second, mail);
    const auto [place, is_new] = passed_on.try_emplace(line.next_id);
    std::optional<QueuedMail>& next = place->second;
    if (is_new) next = record_after(line.next_id, mail);
    if (next && is_for_all) next = mail;
    if (next && !is_for_all) next->recipients.emplace(normal_address(line.attempt.expanded, ""), recipient->second);
}

void Attribution::attribute(const Line& line, std::optional<std::uint32_t> recipient, QueuedMail& mail) {
    using Status = maillog::DeliveryAttempt::Status;
    Outcome outcome = line.outcome;
    // Each address of an alias has a line and an event.
    if (recipient && !line.attempt.given.empty() &&
        (line.attempt.status == Status::sent || line.attempt.status == Status::bounced))
        note_in_history(line, *recipient, mail);
    if (!recipient || mail.done.contains(*recipient)) {
        outcome.kind = OutcomeKind::none;
    } else if (line.attempt.status == Status::sent || line.attempt.status == Status::bounced) {
        mail.done.insert(*recipient);
        if (const auto deferral = mail.deferred.extract(*recipient); deferral && line.attempt.status == Status::sent)
            outcome.corrects = {OutcomeKind::deferred, deferral.mapped()};
    } else if (outcome.kind == OutcomeKind::deferred) {
        const bool is_first = mail.deferred.try_emplace(*recipient, outcome.at).second;
        if (!is_first) outcome.kind = OutcomeKind::none;
    }
    if (outcome.kind == OutcomeKind::none && !outcome.answer && !outcome.corrects) return;
    outcome.message = recipient ? for_recipients(mail.message, {*recipient}) : mail.message;
    outcomes_.push_back(std::move(outcome));
}

void Attribution::note_in_history(const Line& line, std::uint32_t recipient, const QueuedMail& mail) {
    constexpr std::size_t max_text = 500;
    if (!mail.label) return;
    const maillog::DeliveryAttempt& attempt = line.attempt;
    const bool is_sent = attempt.status == maillog::DeliveryAttempt::Status::sent;
    HistoryEvent& event = events_.emplace_back(HistoryEvent::of(
        is_sent ? HistoryEvent::Kind::delivered : HistoryEvent::Kind::bounced, mail.message, {recipient}, {}));
    event.time = line.outcome.at;
    std::tie(event.id, event.queue_id, event.subject) =
        std::tie(mail.label->id, mail.label->queue_id, mail.label->subject);
    event.reply = attempt.reply.substr(0, max_text);
    if (attempt.reply.empty()) event.reason = attempt.text.substr(0, max_text);
    if (attempt.given != attempt.expanded && event.reason.empty())
        event.reason = "that is for an address behind an alias";
    event.relay = attempt.to_mailbox ? "the mailbox" : attempt.host();
    if (event.relay.empty()) event.relay = attempt.address();
}

std::optional<QueuedMail> Attribution::record_after(const std::string& next_id, const QueuedMail& mail) {
    std::optional<QueuedMail> known = file_.mail(next_id);
    if (!known || !known->is_certain)
        return QueuedMail{.message = mail.message, .is_passed_on = true, .label = mail.label};
    const bool is_same = known->is_passed_on && pack(known->message) == pack(mail.message);
    return is_same ? known : std::nullopt;
}

}  // namespace mailweir
