// This reads the config's [[relay]] tables. Errors are thrown as in table.hpp.
#pragma once

#include "config/toml/table.hpp"
#include "delayq/model/settings.hpp"

namespace mailweir {

// Returns the default relay if the file has none.
std::vector<Relay> read_relays(const Table& file);

}  // namespace mailweir
