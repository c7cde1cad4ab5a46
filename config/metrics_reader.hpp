#pragma once

#include "common/net/endpoint.hpp"
#include "config/table.hpp"

namespace mailweir {

// The file's [metrics] listen.
std::optional<Endpoint> read_metrics_address(const Table& file);

}  // namespace mailweir
