// parse_config_files() reads a config file with the files that its `include` names, as if they were one. Each value
// still knows its own file and line. Errors are thrown as in table.hpp.
#pragma once

#include "config/toml/table.hpp"

namespace mailweir {

// The files of each pattern come in the order of their names. Their [[tables]] follow those that are there, and their
// [tables] gain keys; no key may be set twice.
toml::table parse_config_files(const Path& file);

}  // namespace mailweir
