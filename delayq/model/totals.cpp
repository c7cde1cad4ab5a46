#include "delayq/model/totals.hpp"

namespace mailweir {

MailState counted_state(const Standing& standing) {
    switch (standing.phase) {
    case Phase::manual: return MailState::manual;
    case Phase::frozen: return MailState::frozen;
    case Phase::failed: return MailState::failed;
    case Phase::delayed: return MailState::delayed;
    case Phase::retrying: return MailState::retrying;
    case Phase::in_lane: break;
    }
    if (standing.returning) return MailState::retrying;
    return standing.is_paced() ? MailState::paced : MailState::delayed;
}

MailState counted_state(const Entry& entry) {
    MailState state{};
    for (const Part& part : entry.parts) state = std::max(state, counted_state(part.standing));
    return state;
}

void Backlog::add(const Backlog& other) {
    messages += other.messages;
    size += other.size;
    if (!other.oldest_arrived || (oldest_arrived && oldest_id < other.oldest_id)) return;
    oldest_id = other.oldest_id;
    oldest_arrived = other.oldest_arrived;
}

Backlog sum_of(const Totals& totals) {
    Backlog sum;
    for (const auto& [state, backlog] : totals) sum.add(backlog);
    return sum;
}

}  // namespace mailweir
