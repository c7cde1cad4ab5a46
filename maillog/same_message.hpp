// These functions find the later arrivals that are the same message as an earlier one, by what the logs leave as clues.
#pragma once

#include <deque>

#include "maillog/arrival.hpp"

namespace mailweir::maillog {

// How far apart two hops may log one handover, with a slow filter or a wrong clock between them.
constexpr Duration max_handover_gap = std::chrono::minutes(10);

// Moves to the arrival what its sequels know and it does not.
void gather(Arrival& arrival);

// Marks those that came back from a filter as repeats. A recipient that went to the filter has left only if it went on
// from one of them. `kept` has all arrivals, in the order of time.
void follow_filters(Arrival& arrival, std::deque<Arrival>& kept);

// Returns the parts in which mailweir released it, gathered and followed.
std::vector<const Arrival*> releases_of(const Arrival& arrival, std::deque<Arrival>& kept);

}  // namespace mailweir::maillog
