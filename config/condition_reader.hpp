#pragma once

#include "config/table.hpp"
#include "limiter/rules/condition.hpp"

namespace mailweir {

// A rule's `when` or `exempt`, with the files that its lists name.
Condition read_condition(const Value& value, const AddressOptions& options);

}  // namespace mailweir
