// This reads the config's [notify] table and the templates that it names. Errors are thrown as in table.hpp.
#pragma once

#include "config/toml/table.hpp"
#include "limiter/rules/rule.hpp"
#include "notify/notifier.hpp"

namespace mailweir {

// It gives its `on_freeze` to the rules that freeze and have none of their own.
NotifySettings read_notify(const Table& file, std::vector<Rule>& rules);

// Reads a program's path and its arguments.
std::vector<std::string> read_program(const Value& value);

}  // namespace mailweir
