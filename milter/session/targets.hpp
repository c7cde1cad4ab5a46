// Sendmail keeps one recipient for all the addresses that it maps to one target, so they can only be removed together.
#pragma once

#include <string>
#include <vector>

#include "limiter/decision/verdict.hpp"

namespace mailweir {

// Adds each recipient that may go, but has the target of one that is held, to that one's hold. There is a target for
// each recipient; an empty one is shared with none. Returns whether any was added.
bool hold_shared_targets(std::vector<HeldRecipients>& held, const std::vector<std::string>& targets);

}  // namespace mailweir
