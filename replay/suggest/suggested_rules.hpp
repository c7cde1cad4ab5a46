// The rules that `replay --suggest` starts from are those of the packaged config. These functions read them, and write
// them again with fitted limits. Every other line of a rule is copied, so the packaged config is their only definition.
#pragma once

#include "replay/suggest/advice.hpp"

namespace mailweir::replay {

// A site where nobody logs in, such as a web host, has only its senders to go by.
std::string rules_to_fit(bool has_logins);

// `toml` is from rules_to_fit(), and the advice is for each of its rules.
std::string with_advice(const std::string& toml, const Rules& rules, const std::vector<RuleAdvice>& advice);

// Returns the [addresses] table, or "" if it has only defaults.
std::string addresses_in_toml(const AddressOptions& addresses);

}  // namespace mailweir::replay
