#pragma once

#include "cli/config/table.hpp"
#include "common/endpoint.hpp"

namespace mailweir {

// The file's [metrics] listen.
std::optional<Endpoint> read_metrics_address(const Table& file);

}  // namespace mailweir
