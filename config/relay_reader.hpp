#pragma once

#include "config/table.hpp"
#include "delayq/model/settings.hpp"

namespace mailweir {

// The file's [[relay]] tables, or the default relay if it has none.
std::vector<Relay> read_relays(const Table& file);

}  // namespace mailweir
