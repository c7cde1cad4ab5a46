#pragma once

#include "cli/config/table.hpp"
#include "common/log.hpp"

namespace mailweir {

// The file's [log].
LogSettings read_log(const Table& file);

}  // namespace mailweir
