#include "delayq/service/listing.hpp"

#include <algorithm>

namespace mailweir {
namespace {

struct PartView {
    MailState state = MailState::paced;
    std::optional<TimePoint> due;
    std::string reason;
};

PartView view_of(const Entry& entry, const Standing& standing, Queue& queue, const RelayOutages& outages,
                 TimePoint now) {
    const MailState state = counted_state(standing);
    std::string reason = standing.returning && standing.ages() ? "being returned" : standing.note;
    if (reason.empty() && state == MailState::manual && standing.is_held_by(restored_rule))
        reason = "restored after a delete";
    if (standing.has_timer()) return {state, standing.due, reason};
    if (standing.phase != Phase::in_lane) return {state, std::nullopt, reason};
    const TimePoint opening = queue.schedule().wait_queue().opening_of(entry.lane_of(standing));
    if (const Relay* relay = queue.relay_of(standing.route()); relay != nullptr && opening <= now)
        if (const auto outage = outages.find(relay->name); outage != outages.end())
            return {MailState::retrying, std::max(outage->second.next_try, now), outage->second.trouble};
    return {state, std::max(opening, now), reason};
}

}  // namespace

Listing listing_of_envelope(const Entry& entry, const RecipientSet& recipients) {
    const Envelope& envelope = entry.envelope;
    Listing listing{.id = envelope.id,
                    .queue_id = envelope.queue_id,
                    .sender = envelope.message.sender,
                    .size = envelope.message.size,
                    .arrived = envelope.arrived,
                    .subject = entry.envelope.subject.value_or(""),
                    .user = envelope.message.user,
                    .client = envelope.message.client,
                    .positions = recipients,
                    .priority = entry.priority};
    for (const std::uint32_t recipient : recipients)
        listing.recipients.push_back(envelope.message.recipients.at(recipient));
    return listing;
}

Listing listing_of(const Entry& entry, const RecipientSet& recipients, Queue& queue, const RelayOutages& outages,
                   TimePoint now) {
    Listing listing = listing_of_envelope(entry, recipients);
    std::set<CounterId> known;
    std::size_t held = 0;
    for (const Part& part : entry.parts) {
        const RecipientSet listed = common_to(part.recipients, recipients);
        held += part.recipients.size();
        listing.other_recipients += part.recipients.size() - listed.size();
        if (part.standing.by_operator && listed.size() < part.recipients.size()) listing.is_remainder = true;
        if (listed.empty()) continue;
        listing.stopped_at = std::max(listing.stopped_at, part.standing.stopped_at);
        for (const Hold& hold : part.standing.holds) {
            const bool is_named =
                hold.kind == HoldKind::frozen && std::ranges::count(known, hold.key, &CounterId::key) > 0;
            if (!is_named && known.insert({hold.rule, hold.key}).second)
                listing.holds.push_back({hold.rule, key_as_typed(hold.key)});
        }
        PartView view = view_of(entry, part.standing, queue, outages, now);
        if (view.due) keep_earliest(listing.due, *view.due);
        if (view.state < listing.state) continue;
        if (const auto last = entry.reasons.find(listed.front());
            last != entry.reasons.end() && last->second.text != view.reason)
            view.reason = last->second.text + (view.reason.empty() ? "" : "; " + view.reason);
        listing.state = view.state;
        listing.reason = std::move(view.reason);
    }
    if (held < entry.held_at_first.size()) listing.is_remainder = true;
    return listing;
}

}  // namespace mailweir
