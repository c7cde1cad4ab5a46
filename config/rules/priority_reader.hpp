// This reads the [[priority]] tables. Errors are thrown as in table.hpp.
#pragma once

#include "config/rules/list_reader.hpp"
#include "limiter/rules/rule.hpp"

namespace mailweir {

// The rules must have their address options and their locator already.
std::vector<Priority> read_priorities(const Table& file, const Rules& rules, ListReader& lists);

}  // namespace mailweir
