// This reads the [status] table. Errors are thrown as in table.hpp.
#pragma once

#include "config/toml/table.hpp"
#include "milter/session/status.hpp"

namespace mailweir {

StatusThresholds read_status_thresholds(const Table& file);

}  // namespace mailweir
