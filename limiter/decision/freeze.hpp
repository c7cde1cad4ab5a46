// When a key is frozen, and what that does to its new mail.
#pragma once

#include <string>
#include <vector>

#include "limiter/decision/plan.hpp"

namespace mailweir {

// Stands for the rule in a hold that comes of a freeze. No rule can have this name.
constexpr std::string_view freeze_rule = "(freeze)";

Hold frozen_hold(const std::string& key);

// The plan for mail of frozen keys. It lets none pass, and charges no other key.
Plan frozen_plan(const Rules& rules, const Message& message, const std::vector<std::string>& frozen_keys);

// Holds all recipients of a verdict that came of frozen_plan().
void hold_as_frozen(Verdict& verdict, const Plan& plan, std::size_t recipients,
                    const std::vector<std::string>& frozen_keys);

// Where the messages that a rule has held for a key are counted.
CounterId tally_of(const CounterId& counter);

// Call this once for each new message that is accepted. Returns the counters whose keys are to be frozen now, and
// those that a dry-run rule would freeze now.
std::vector<CounterId> tally_holds(const Rules& rules, const Verdict& verdict, CounterStore& store);

}  // namespace mailweir
