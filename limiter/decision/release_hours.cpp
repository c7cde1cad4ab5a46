#include "limiter/decision/release_hours.hpp"

#include <algorithm>

namespace mailweir {
namespace {

// Returns the first moment that is within the hours of all the holds' rules, if there is one.
std::optional<TimePoint> common_opening(const ReleaseHours& hours, const std::vector<Hold>& holds, TimePoint now) {
    for (TimePoint time = now; time < now + std::chrono::weeks(2);) {
        const TimePoint before = time;
        for (const Hold& hold : holds) time = hours.next_opening(hold.rule, time).value_or(time);
        if (time == before) return time;
    }
    return std::nullopt;
}

}  // namespace

std::vector<Hold> holds_for_hours(const ReleaseHours& hours, const std::vector<Hold>& holds, TimePoint now) {
    std::vector<Hold> more;
    for (const Hold& hold : holds) {
        if (!hours.next_opening(hold.rule, now) || std::ranges::count(more, hold.rule, &Hold::rule) > 0) continue;
        const auto opening = common_opening(hours, holds, now);
        more.push_back({.rule = hold.rule,
                        .kind = opening ? HoldKind::fixed : HoldKind::manual,
                        .wait = opening.value_or(now) - now,
                        .relay = hold.relay,
                        .awaits_hours = opening.has_value()});
    }
    return more;
}

void add_holds_for_hours(const ReleaseHours& hours, std::vector<HeldRecipients>& held, TimePoint now) {
    const auto has_hours = [&](const Hold& hold) { return hours.has(hold.rule); };
    const auto comes_first = [](const Hold& hold) {
        return hold.kind == HoldKind::manual || (hold.kind == HoldKind::fixed && hold.wait > Duration());
    };
    for (HeldRecipients& group : held) {
        if (std::ranges::none_of(group.holds, has_hours)) continue;
        group.limited = true;
        if (std::ranges::any_of(group.holds, comes_first)) continue;
        for (Hold& hold : holds_for_hours(hours, group.holds, now)) {
            std::erase_if(group.holds, [&](const Hold& other) { return other.counter() == hold.counter(); });
            group.holds.push_back(std::move(hold));
        }
    }
}

}  // namespace mailweir
