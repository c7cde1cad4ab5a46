// This reads a rule's `when` or `exempt`. Errors are thrown as in table.hpp.
#pragma once

#include "config/rules/list_reader.hpp"
#include "limiter/rules/condition.hpp"

namespace mailweir {

// Also reads the files that the condition's lists name.
Condition read_condition(const Value& value, const AddressOptions& options, ListReader& lists);

// It also gives them in `words`.
Hours read_hours(const Value& value, std::string& words);

}  // namespace mailweir
