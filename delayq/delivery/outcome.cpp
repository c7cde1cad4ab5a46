#include "delayq/delivery/outcome.hpp"

#include <algorithm>

#include "common/base/circuit_breaker.hpp"
#include "maillog/log_text.hpp"

namespace mailweir {
namespace {

using Fate = TransactionResult::Fate;
using End = TransactionResult::End;

// A report has one recipient, the sender, whose fate is that of all that it tells of.
std::map<TransactionResult::OfRecipient, RecipientSet> by_fate(const Delivery& delivery,
                                                               const TransactionResult& result) {
    std::map<TransactionResult::OfRecipient, RecipientSet> groups;
    for (std::size_t i = 0; i < delivery.recipients.size(); ++i)
        groups[result.recipients.at(delivery.standing.returning ? 0 : i)].push_back(delivery.recipients[i]);
    return groups;
}

void drop_damaged(Queue& queue, Entry entry, const std::string& trouble) {
    if (const std::string place = queue.messages().set_aside(entry, trouble); !place.empty()) {
        queue.log().about(entry.envelope.queue_id).error("damaged", {{"file", place}, {"reason", trouble}});
        queue.note_in_history(HistoryEvent::Kind::failed, entry, entry.recipients(),
                              {{"reason", "its file is damaged"}});
    } else {
        queue.note_vanished(entry);
    }
    queue.schedule().forget(std::move(entry));
}

void store_fates(Queue& queue, Entry& entry, const Delivery& delivery, const TransactionResult& result, TimePoint now) {
    const RecipientSet ours = still_in_lane(entry, delivery);
    std::map<Fate, RecipientSet> fates;
    for (const auto& [judged, recipients] : by_fate(delivery, result)) {
        // They stay in their lane, for the next transaction.
        if (judged.reason.status == too_many_recipients && fates.contains(Fate::delivered)) continue;
        fates[judged.fate] = joined(fates[judged.fate], recipients);
        if (judged.fate != Fate::delivered && !delivery.standing.returning)
            for (const std::uint32_t recipient : recipients) entry.reasons[recipient] = judged.reason;
    }
    // Fates sort from the best to the worst.
    entry.note_attempt({now, delivery.relay, std::ranges::max(result.recipients).reason.text});
    entry.has_blind_copies |= !result.twin.empty() && !fates[Fate::delivered].empty();
    entry.remove(fates[Fate::delivered]);
    entry.change(common_to(fates[Fate::deferred], ours), [&](Standing& standing) {
        standing.enter(Phase::retrying, queue.clock());
        standing.due = now + BackOff{queue.settings().retry_min, queue.settings().retry_max}.after(++standing.attempts);
    });
    const RecipientSet refused = common_to(fates[Fate::refused], ours);
    if (delivery.standing.returning)
        queue.keep_as_failed(entry, refused, "the relay refused the report");
    else
        queue.give_up(entry, refused, false);
}

}  // namespace

RecipientSet still_in_lane(const Entry& entry, const Delivery& delivery) {
    return common_to(delivery.recipients, entry.recipients([&](const Standing& standing) {
        // After a freeze and a thaw, mail that an operator had released must be judged by the limiter again.
        return standing.phase == Phase::in_lane && standing.returning == delivery.standing.returning &&
               (standing.by_operator || !delivery.standing.by_operator);
    }));
}

RecipientSet reached_by(const Delivery& delivery, const TransactionResult& result) {
    RecipientSet reached;
    for (const auto& [judged, recipients] : by_fate(delivery, result))
        if (judged.fate == Fate::delivered || (result.end == End::unanswered && !judged.reason.from_relay))
            reached = joined(reached, recipients);
    return reached;
}

bool has_delivered_all(const Delivery& delivery, const TransactionResult& result) {
    const auto is_delivered = [](const TransactionResult::OfRecipient& to) { return to.fate == Fate::delivered; };
    return result.end == End::answered && std::ranges::all_of(result.recipients, is_delivered) &&
           delivery.recipients == delivery.entry.recipients();
}

void log_outcome(const Queue& queue, const Delivery& delivery, const TransactionResult& result) {
    if (result.end == End::untried || result.end == End::damaged) return;
    const bool is_report = delivery.standing.returning;
    const Duration held = delivery.started - delivery.entry.envelope.arrived;
    for (const auto& [judged, recipients] : by_fate(delivery, result)) {
        const bool delivered = judged.fate == Fate::delivered;
        std::string_view action = judged.fate == Fate::refused ? "fail" : "retry";
        if (delivered) action = is_report ? "return" : "release";
        queue.log(delivered ? LogLevel::info : LogLevel::warning, action, delivery.entry, recipients,
                  {{"sending", is_report && !delivered ? "report" : ""},
                   {"report_to", is_report ? '<' + delivery.report_to + '>' : ""},
                   {"by", delivery.standing.by_operator ? "operator" : ""},
                   {"held", format_duration(held)},
                   {"relay", delivery.relay},
                   {"twin", result.twin},
                   {judged.reason.from_relay ? "reply" : "reason", judged.reason.text}});
    }
}

void note_passed(PassedLog& log, const Delivery& delivery, const TransactionResult& result) {
    const Envelope& envelope = delivery.entry.envelope;
    if (result.end != End::answered || delivery.standing.returning || envelope.is_notice) return;
    for (const auto& [judged, recipients] : by_fate(delivery, result))
        if (const std::string_view id = maillog::queue_id_in_reply(judged.reason.text);
            judged.fate == Fate::delivered && !id.empty())
            log.note({std::string(id), system_now(), for_recipients(envelope.message, recipients),
                      envelope.subject.value_or(""), delivery.standing.overruled, envelope.queue_id});
}

void store_outcome(Queue& queue, const Delivery& delivery, const DeliveryResult& result, TimePoint now) {
    if (result.end == End::untried) return;
    if (result.is_removed) return queue.drop_entry(delivery.entry);
    auto entry = queue.schedule().get(delivery.entry.id());
    if (!entry) return;
    if (result.end == End::damaged) return drop_damaged(queue, *entry, result.trouble);
    std::ranges::move(paid_by(delivery.receipts, reached_by(delivery, result)),
                      std::back_inserter(entry->envelope.paid));
    store_fates(queue, *entry, delivery, result, now);
    queue.save(*entry);
}

}  // namespace mailweir
