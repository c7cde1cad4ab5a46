// Mail can hold up other mail only through a counter that both need, or through their owner's order. So a forecast for
// some messages may leave out all mail that is not related to them in these ways, directly or through further mail.
#pragma once

#include "delayq/forecast/run_ahead.hpp"

namespace mailweir {

// Tells of each of the request's entries whether it is related to a wanted one.
std::vector<bool> related_entries(const Rules& rules, const RunAhead& request);

}  // namespace mailweir
