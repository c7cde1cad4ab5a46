// This reads the config's [metrics] table. Errors are thrown as in table.hpp.
#pragma once

#include "common/net/endpoint.hpp"
#include "config/toml/table.hpp"

namespace mailweir {

// Returns the address in `listen`, or nothing if it is not set.
std::optional<Endpoint> read_metrics_address(const Table& file);

// Reads an IP address and a port.
Endpoint read_listen_address(const Value& value);

}  // namespace mailweir
