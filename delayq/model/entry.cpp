#include "delayq/model/entry.hpp"

#include <algorithm>
#include <utility>

#include <fmt/format.h>

#include "common/storage/record.hpp"
#include "limiter/decision/freeze.hpp"
#include "limiter/decision/release_hours.hpp"

namespace mailweir {
namespace {

constexpr const char* limited_lane = "limited ";

// Joins the parts that have the same standing. A message can have thousands, so they are not compared in pairs.
std::vector<Part> merged(std::vector<Part> parts) {
    if (parts.size() < 2) return parts;
    std::vector<Part> distinct;
    std::map<std::string, std::size_t> by_standing;
    for (Part& part : parts) {
        const auto [known, is_new] = by_standing.emplace(pack(part.standing), distinct.size());
        if (is_new) {
            distinct.push_back(std::move(part));
        } else {
            RecipientSet& recipients = distinct[known->second].recipients;
            recipients.insert(recipients.end(), part.recipients.begin(), part.recipients.end());
        }
    }
    for (Part& part : distinct) std::ranges::sort(part.recipients);
    return distinct;
}

}  // namespace

bool Lane::may_be_paced() const {
    return counters.front().rule.empty() && counters.front().key.starts_with(limited_lane);
}

std::vector<CounterId> paced_counters(const std::vector<Hold>& holds) {
    std::vector<CounterId> counters;
    for (const Hold& hold : holds)
        if (hold.kind == HoldKind::paced) counters.push_back(hold.counter());
    std::ranges::sort(counters);
    return counters;
}

bool Standing::is_paced() const {
    return !by_operator && !returning && std::ranges::count(holds, HoldKind::paced, &Hold::kind) > 0;
}

bool Standing::awaits_hours() const {
    return phase == Phase::delayed && std::ranges::any_of(holds, &Hold::awaits_hours);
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
    for (Hold& earlier : holds) earlier.awaits_hours = false;
    for (Hold hold : held.holds) {
        if (hold.kind == HoldKind::manual) next = Phase::manual;
        if (hold.kind == HoldKind::fixed && next != Phase::manual) {
            next = Phase::delayed;
            // Hours begin on the minute. All that waits for them is due at one instant, and so comes back oldest first.
            const TimePoint end = now + hold.wait;
            due = std::max<TimePoint>(due, hold.awaits_hours ? std::chrono::round<std::chrono::minutes>(end) : end);
        }
        hold.wait = {};  // it would only keep equal parts apart
        const auto earlier = std::ranges::find(holds, hold.counter(), &Hold::counter);
        if (earlier == holds.end())
            holds.push_back(std::move(hold));
        else
            std::tie(earlier->kind, earlier->awaits_hours) = std::tie(hold.kind, hold.awaits_hours);
    }
    limited = held.limited;
    if (unmet_rules.empty()) unmet_rules = held.unmet_rules;
    enter(next, clock);
}

void Standing::approve(const Approvals& approvals, QueueTime clock) {
    const std::vector<Hold> before = std::exchange(holds, approvals.left_of(holds));
    if (holds.size() == before.size()) return;
    const auto has_lost = [&](HoldKind kind) {
        return std::ranges::count(before, kind, &Hold::kind) > 0 && std::ranges::count(holds, kind, &Hold::kind) == 0;
    };
    limited = true;
    if (has_lost(HoldKind::fixed) && phase != Phase::retrying) due = {};
    if (phase == Phase::delayed || stranded || (phase == Phase::manual && has_lost(HoldKind::manual))) move_on(clock);
}

void Standing::freeze_for(const Freezes& freezes, QueueTime clock) {
    // The later of an operator's release and a freeze wins. A report carries no content, so it is never frozen.
    if (by_operator && !returning && !std::ranges::includes(overruled, freezes)) {
        by_operator = false;
        overruled.clear();
        for (const auto& [key, since] : freezes) stopped_at = std::max(since, stopped_at.value_or(since));
    }
    const bool is_frozen = !freezes.empty() && !by_operator && !returning;
    std::erase_if(holds, [](const Hold& hold) { return hold.kind == HoldKind::frozen; });
    if (is_frozen)
        for (const auto& [key, since] : freezes) holds.push_back(frozen_hold(key));
    was_frozen = was_frozen || is_frozen;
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

Part Entry::first_parts_in(const std::vector<Lane>& turns_lanes) const {
    Part all;
    std::set<Lane> left(turns_lanes.begin(), turns_lanes.end());
    for (const auto& [its_recipients, standing] : parts) {
        const auto lane = standing.phase == Phase::in_lane ? left.find(lane_of(standing)) : left.end();
        if (lane == left.end()) continue;
        if (!standing.returning) left.erase(lane);
        if (all.recipients.empty())
            all.standing = standing;
        else
            std::ranges::copy(standing.holds, std::back_inserter(all.standing.holds));
        all.standing.limited |= standing.limited;
        std::ranges::copy(its_recipients, std::back_inserter(all.recipients));
    }
    std::ranges::sort(all.recipients);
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
    Lane lane{.route = standing.route(),
              .owner = ordered_by.empty() ? owner_of(envelope.message, {}) : ordered_by,
              .level = level,
              .track = track};
    if (standing.is_paced()) {
        lane.counters = paced_counters(standing.holds);
    } else {
        // What can go without the limiter must not queue behind what cannot.
        const char* kind = standing.limited && !standing.by_operator ? limited_lane : "free ";
        lane.counters.push_back(
            {"", fmt::format("{}{} {}", standing.returning ? "report " : kind, static_cast<int>(level), lane.owner)});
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
    if (!recipients.empty())
        change(std::vector<RecipientSet>(1, recipients), [&](std::size_t, Standing& standing) { how(standing); });
}

void Entry::change(const std::vector<RecipientSet>& groups,
                   const std::function<void(std::size_t group, Standing&)>& how) {
    std::map<std::uint32_t, std::size_t> group_of;
    for (std::size_t group = 0; group < groups.size(); ++group)
        for (const std::uint32_t recipient : groups[group]) group_of[recipient] = group;
    std::vector<Part> changed;
    for (Part& part : parts) {
        std::map<std::size_t, RecipientSet> chosen;
        std::erase_if(part.recipients, [&](std::uint32_t recipient) {
            const auto found = group_of.find(recipient);
            if (found != group_of.end()) chosen[found->second].push_back(recipient);
            return found != group_of.end();
        });
        for (auto& [group, recipients] : chosen)
            how(group, changed.emplace_back(Part{std::move(recipients), part.standing}).standing);
    }
    std::erase_if(parts, [](const Part& part) { return part.recipients.empty(); });
    std::ranges::move(changed, std::back_inserter(parts));
    parts = merged(std::move(parts));
}

void Entry::remove(const RecipientSet& recipients) {
    for (Part& part : parts)
        std::erase_if(part.recipients, [&](std::uint32_t at) { return std::ranges::binary_search(recipients, at); });
    std::erase_if(parts, [](const Part& part) { return part.recipients.empty(); });
}

bool Entry::step_out_for_hours(const ReleaseHours& hours, TimePoint now, QueueTime clock) {
    if (hours.by_rule.empty()) return false;
    const auto holds_for = [&](const Standing& standing) {
        const bool may_wait = standing.ages() && !standing.by_operator && !standing.returning;
        return may_wait ? holds_for_hours(hours, standing.holds, now) : std::vector<Hold>();
    };
    const RecipientSet closed = recipients([&](const Standing& standing) { return !holds_for(standing).empty(); });
    change(closed, [&](Standing& standing) { standing.hold({{}, holds_for(standing), true}, now, clock); });
    return !closed.empty();
}

void Entry::end_timers(TimePoint now, QueueTime clock) {
    change(recipients([&](const Standing& standing) { return standing.has_timer() && standing.due <= now; }),
           [&](Standing& standing) { standing.enter(Phase::in_lane, clock); });
}

void Entry::note_attempt(Attempt attempt) {
    constexpr std::size_t kept = 10;
    if (attempts.size() == kept) attempts.erase(attempts.begin());
    attempts.push_back(std::move(attempt));
}

HeldMail held_mail(const Entry& entry, const RecipientSet& recipients, const Standing& standing) {
    return {.message = for_recipients(entry.envelope.message, recipients),
            .arrived = entry.envelope.arrived,
            .holds = standing.holds,
            .paid = entry.envelope.paid,
            .by_operator = standing.by_operator,
            .unmet_rules = standing.unmet_rules,
            .level = entry.level};
}

}  // namespace mailweir
