// read_behaviour() reads [correspondents] and [geoip], which say how a sender's behaviour is told. Errors are thrown as
// in table.hpp.
#pragma once

#include "config/toml/table.hpp"
#include "limiter/rules/rule.hpp"

namespace mailweir {

void read_behaviour(const Table& file, Rules& rules);

}  // namespace mailweir
