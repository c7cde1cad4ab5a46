#include "delayq/model/entry.hpp"

#include <algorithm>
#include <utility>

#include "limiter/decision/freeze.hpp"

namespace mailweir {

bool Standing::is_paced() const {
    return !by_operator && !returning && std::ranges::count(holds, HoldKind::paced, &Hold::kind) > 0;
}

bool Standing::is_held_by(std::string_view rule) const {
    return std::ranges::count(holds, rule, &Hold::rule) > 0;
}

std::string Standing::route() const {
    const auto naming = std::ranges::find_if(holds, [](const Hold& hold) { return !hold.relay.empty(); });
    return returning || naming == holds.end() ? "" : naming->relay;
}

void Standing::enter(Phase next, QueueTime clock) {
    const bool aged = ages();
    phase = next;
    if (aged && !ages()) lived += clock - aging_since;
    if (!aged && ages()) aging_since = clock;
    if (!has_timer() && phase != Phase::frozen) due = {};
    note.clear();
    stranded = false;
}

void Standing::strand(std::string why, QueueTime clock) {
    const TimePoint was_due = due;
    enter(Phase::manual, clock);
    due = was_due;
    note = std::move(why);
    stranded = true;
}

void Standing::start_afresh(QueueTime clock) {
    enter(Phase::in_lane, clock);
    attempts = 0;
    lived = {};
    aging_since = clock;
}

void Standing::hold(const HeldRecipients& held, TimePoint now, QueueTime clock) {
    Phase next = Phase::in_lane;
    for (Hold hold : held.holds) {
        if (hold.kind == HoldKind::manual) next = Phase::manual;
        if (hold.kind == HoldKind::fixed && next != Phase::manual) {
            next = Phase::delayed;
            due = std::max(due, now + hold.wait);
        }
        hold.wait = {};  // it would only keep equal parts apart
        const auto earlier = std::ranges::find(holds, hold.counter(), &Hold::counter);
        if (earlier == holds.end())
            holds.push_back(std::move(hold));
        else
            earlier->kind = hold.kind;
    }
    limited = held.limited;
    enter(next, clock);
}

void Standing::freeze_for(const std::vector<std::string>& keys, QueueTime clock) {
    // A report carries no content, and an operator's release outranks a freeze.
    const bool is_frozen = !keys.empty() && !by_operator && !returning;
    std::erase_if(holds, [](const Hold& hold) { return hold.kind == HoldKind::frozen; });
    if (is_frozen) std::ranges::transform(keys, std::back_inserter(holds), frozen_hold);
    if (is_frozen && is_moving()) enter(Phase::frozen, clock);
    if (!is_frozen && phase == Phase::frozen) move_on(clock);
}

Entry Entry::of(std::string file, Envelope envelope, QueueTime clock) {
    Entry entry{std::move(file), std::move(envelope)};
    for (const HeldRecipients& held : std::exchange(entry.envelope.held, {})) {
        entry.parts.push_back({held.recipients, {}});
        entry.parts.back().standing.hold(held, entry.envelope.arrived, clock);
    }
    entry.held_at_first = entry.recipients();
    entry.has_blind_copies = entry.held_at_first.size() < entry.envelope.message.recipients.size();
    return entry;
}

std::set<Lane> Entry::lanes() const {
    std::set<Lane> all;
    for (const Part& part : parts)
        if (part.standing.phase == Phase::in_lane) all.insert(lane_of(part.standing));
    return all;
}

std::optional<TimePoint> Entry::due() const {
    std::optional<TimePoint> earliest;
    for (const Part& part : parts)
        if (part.standing.has_timer()) keep_earliest(earliest, part.standing.due);
    return earliest;
}

std::optional<QueueTime> Entry::birth() const {
    std::optional<QueueTime> earliest;
    for (const Part& part : parts)
        if (part.standing.ages()) keep_earliest(earliest, part.standing.birth());
    return earliest;
}

Lane Entry::lane_of(const Standing& standing) const {
    Lane lane{standing.route()};
    if (standing.is_paced()) {
        for (const Hold& hold : standing.holds)
            if (hold.kind == HoldKind::paced) lane.counters.push_back(hold.counter());
        std::ranges::sort(lane.counters);
    } else {
        // What can go without the limiter must not queue behind what cannot.
        const char* kind = standing.limited && !standing.by_operator ? "limited " : "free ";
        lane.counters.push_back({"", (standing.returning ? "report " : kind) + envelope.message.sender});
    }
    return lane;
}

RecipientSet Entry::recipients(const std::function<bool(const Standing&)>& test) const {
    RecipientSet found;
    for (const Part& part : parts)
        if (test(part.standing)) found.insert(found.end(), part.recipients.begin(), part.recipients.end());
    std::ranges::sort(found);
    return found;
}

RecipientSet Entry::recipients() const {
    return recipients([](const Standing&) { return true; });
}

void Entry::change(const RecipientSet& recipients, const std::function<void(Standing&)>& how) {
    std::vector<Part> changed;
    for (const Part& part : parts)
        if (RecipientSet chosen = common_to(part.recipients, recipients); !chosen.empty())
            how(changed.emplace_back(Part{std::move(chosen), part.standing}).standing);
    remove(recipients);
    for (Part& part : changed) {
        const auto alike = std::ranges::find(parts, part.standing, &Part::standing);
        if (alike == parts.end())
            parts.push_back(std::move(part));
        else
            alike->recipients = joined(alike->recipients, part.recipients);
    }
}

void Entry::remove(const RecipientSet& recipients) {
    for (Part& part : parts) part.recipients = without(std::move(part.recipients), recipients);
    std::erase_if(parts, [](const Part& part) { return part.recipients.empty(); });
}

void Entry::note_attempt(Attempt attempt) {
    constexpr std::size_t kept = 10;
    if (attempts.size() == kept) attempts.erase(attempts.begin());
    attempts.push_back(std::move(attempt));
}

}  // namespace mailweir
