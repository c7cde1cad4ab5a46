// This reads one [[rule]] table, and refuses keys that make no sense together. Errors are thrown as in table.hpp.
#pragma once

#include "config/rules/list_reader.hpp"
#include "delayq/model/settings.hpp"
#include "limiter/rules/rule.hpp"

namespace mailweir {

// Reads a name, such as a rule's or a relay's. It may have only characters that need no escaping in logs, replies and
// stored keys.
std::string read_name(const Value& value);

Rule read_rule(const Value& value, const AddressOptions& options, const std::vector<Relay>& relays, ListReader& lists);

}  // namespace mailweir
