// Mail that a rule with `release_hours` holds may leave only within them. Outside them it gets one more hold, a fixed
// one that lasts until they begin. So it steps out of its lane, and the wait does not count towards its lifetime.
//
// The limiter adds that hold to its verdicts. The sidecar adds it to the mail that is waiting when the hours end, and
// keeps that mail's backlog flags set: see delayq/scheduler/hours_watch.hpp.
#pragma once

#include <vector>

#include "limiter/decision/verdict.hpp"

namespace mailweir {

// Returns the holds to add to these, one for each of their rules whose hours are not now. They are manual if the hours
// of the rules never meet.
std::vector<Hold> holds_for_hours(const ReleaseHours& hours, const std::vector<Hold>& holds, TimePoint now);
// Adds them to each group that has no other wait to serve first, and has all such mail ask the limiter before it
// leaves.
void add_holds_for_hours(const ReleaseHours& hours, std::vector<HeldRecipients>& held, TimePoint now);

}  // namespace mailweir
