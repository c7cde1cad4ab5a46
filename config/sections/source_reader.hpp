// read_sources() reads the config's [[source]] tables, but not what they name. Errors are thrown as in table.hpp.
#pragma once

#include "config/toml/table.hpp"
#include "sources/settings.hpp"

namespace mailweir {

std::vector<SourceSettings> read_sources(const Table& file);

}  // namespace mailweir
