// A key is frozen by an operator, or by a rule that has held `freeze_after` of its messages in one period. All the
// key's mail is then held until it is thawed. These functions count the holds, and apply a freeze to new mail.
#pragma once

#include <string>
#include <vector>

#include "limiter/decision/plan.hpp"

namespace mailweir {

// Takes the place of the rule's name in a hold that a freeze causes. No rule can have this name.
constexpr std::string_view freeze_rule = "(freeze)";

Hold frozen_hold(const std::string& key);

// Returns the plan for mail of frozen keys, which lets no recipient pass and charges no other key.
Plan frozen_plan(const Rules& rules, const Message& message, const std::vector<std::string>& frozen_keys);

// Holds all recipients of a verdict that was made with frozen_plan().
void hold_as_frozen(Verdict& verdict, const Plan& plan, std::size_t recipients,
                    const std::vector<std::string>& frozen_keys);

// Returns the counter that counts the messages which this counter's rule has held for its key.
CounterId held_counter_of(const CounterId& counter);

// Call this once for each new message that is accepted. Returns the counters whose keys are to be frozen now, and
// those that a dry-run rule would freeze now.
std::vector<CounterId> tally_holds(const Rules& rules, const Verdict& verdict, CounterStore& store);

}  // namespace mailweir
