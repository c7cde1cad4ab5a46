#pragma once

#include "config/table.hpp"
#include "delayq/model/settings.hpp"
#include "limiter/rules/rule.hpp"

namespace mailweir {

// The name of a rule or a relay, which stands in logs, replies and stored keys as it is.
std::string read_name(const Value& value);

// One [[rule]].
Rule read_rule(const Value& value, const AddressOptions& options, const std::vector<Relay>& relays);

}  // namespace mailweir
