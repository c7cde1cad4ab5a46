#pragma once

#include "common/base/log.hpp"
#include "config/table.hpp"

namespace mailweir {

// The file's [log].
LogSettings read_log(const Table& file);

}  // namespace mailweir
