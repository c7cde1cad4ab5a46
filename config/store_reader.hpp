#pragma once

#include "config/table.hpp"
#include "limiter/store/store_settings.hpp"

namespace mailweir {

// The file's [store].
StoreSettings read_store(const Table& file);

}  // namespace mailweir
