// This reads the config's [store] table. Errors are thrown as in table.hpp.
#pragma once

#include "config/toml/table.hpp"
#include "limiter/store/store_settings.hpp"

namespace mailweir {

StoreSettings read_store(const Table& file);

}  // namespace mailweir
