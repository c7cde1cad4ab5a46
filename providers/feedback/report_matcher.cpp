#include "providers/feedback/report_matcher.hpp"

#include "common/mail/address.hpp"

namespace mailweir {

void ReportMatcher::note_delivery(const Outcome& delivered) {
    const auto header = delivered.message.headers.find("message-id");
    if (header == delivered.message.headers.end()) return;
    if (const std::string id = bare_message_id(header->second); !id.empty())
        file_.put_delivered(id, {delivered.message, delivered.at}, false);
}

void ReportMatcher::note_report(std::string_view message, TimePoint now) {
    MailReport report = read_report(message);
    for (MailReport::Recipient& recipient : report.recipients)
        waiting_.emplace(now, Claimed{report.message_id, report.is_complaint, std::move(recipient), now});
}

std::uint64_t ReportMatcher::match(std::vector<Outcome>& outcomes, TimePoint now) {
    constexpr Duration longest_wait = std::chrono::seconds(20);  // more than Attribution's
    constexpr std::size_t max_waiting = 5000;
    std::uint64_t unmatched = 0;
    while (has_due(now)) {
        Claimed claimed = std::move(waiting_.extract(waiting_.begin()).mapped());
        if (match_one(claimed, outcomes, now)) continue;
        const Duration waited = now - claimed.came;
        if (waited >= longest_wait || waiting_.size() >= max_waiting)
            ++unmatched;
        else
            waiting_.emplace(now + std::clamp<Duration>(waited, std::chrono::milliseconds(500), longest_wait / 4),
                             std::move(claimed));
    }
    return unmatched;
}

bool ReportMatcher::match_one(const Claimed& claimed, std::vector<Outcome>& outcomes, TimePoint now) {
    std::optional<DeliveredMail> mail;
    for (const std::string& address : claimed.recipient.addresses)
        if (!mail) mail = file_.delivered(claimed.message_id, normal_address(address, ""));
    Outcome outcome{.kind = OutcomeKind::complaint, .at = now};
    // Providers often hide who has complained. Such complaints count once for the whole message.
    if (!mail && claimed.is_complaint) {
        mail = file_.delivered(claimed.message_id, std::nullopt);
        outcome.blames_address = !file_.has_several_recipients(claimed.message_id);
    }
    if (!mail) return false;
    if (!claimed.is_complaint) {
        const maillog::DeliveryAttempt attempt{.expanded = mail->message.recipients.at(0),
                                               .status = maillog::DeliveryAttempt::Status::bounced,
                                               .reply = claimed.recipient.reply};
        const maillog::ReplyMeaning meaning = replies_.meaning_of(attempt);
        outcome.kind = meaning.blame;
        outcome.refusal = meaning.fingerprint();
        outcome.corrects = {OutcomeKind::delivered, mail->at};
    }
    if (outcome.kind == OutcomeKind::none ||
        std::exchange(claimed.is_complaint ? mail->has_complained : mail->has_failed, true))
        return true;
    file_.put_delivered(claimed.message_id, *mail, true);
    outcome.message = std::move(mail->message);
    outcomes.push_back(std::move(outcome));
    return true;
}

}  // namespace mailweir
