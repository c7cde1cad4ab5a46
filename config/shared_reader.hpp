#pragma once

#include "config/table.hpp"
#include "delayq/model/shared_settings.hpp"
#include "limiter/store/store_settings.hpp"

namespace mailweir {

// What [queue] says of sharing it.
std::optional<SharedSettings> read_shared(const Table& queue, const StoreSettings& store);

}  // namespace mailweir
