// These read the limits of a [[rule]], and those of its overrides. Errors are thrown as in table.hpp.
#pragma once

#include "config/rules/list_reader.hpp"
#include "config/toml/table.hpp"
#include "limiter/rules/rule.hpp"

namespace mailweir {

// The rule's `per` must have been read. `whole` is the rule's table, for errors.
void read_limits(const Value& whole, const Table& table, Rule& rule, const AddressOptions& options, ListReader& lists);

}  // namespace mailweir
