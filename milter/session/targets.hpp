// A recipient's target is where Sendmail would deliver it: a mailer, a host and an address. Sendmail merges all
// recipients with the same target, so they can only be removed from a message together.
#pragma once

#include <string>
#include <vector>

#include "limiter/decision/verdict.hpp"

namespace mailweir {

// Also holds each passing recipient that has the same target as a held one. `targets` has one for each recipient, and
// an empty one matches no other. Returns whether any recipient was added.
bool hold_shared_targets(std::vector<HeldRecipients>& held, const std::vector<std::string>& targets);

}  // namespace mailweir
