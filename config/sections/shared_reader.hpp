// This reads the keys of [queue] that set up a shared queue. Errors are thrown as in table.hpp.
#pragma once

#include "config/toml/table.hpp"
#include "delayq/model/shared_settings.hpp"
#include "limiter/store/store_settings.hpp"

namespace mailweir {

// Returns nothing if `shared` is not set.
std::optional<SharedSettings> read_shared(const Table& queue, const StoreSettings& store);

}  // namespace mailweir
