// This reads the config's [log] table. Errors are thrown as in table.hpp.
#pragma once

#include "common/base/log.hpp"
#include "config/toml/table.hpp"

namespace mailweir {

LogSettings read_log(const Table& file);

}  // namespace mailweir
