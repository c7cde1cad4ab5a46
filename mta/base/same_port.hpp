// Tells whether a host and port in an MTA's config mean the same TCP listener as an address in mailweir's config. The
// two may be spelt differently, as "localhost:smtp" and "127.0.0.1:25" are.
#pragma once

#include <string>

#include "common/net/endpoint.hpp"

namespace mailweir {

// A name or an address, with or without brackets.
bool is_loopback(std::string_view host);

// An empty host is every address of this machine. The port may be a name from /etc/services.
bool is_same_port(const Endpoint& ours, std::string_view host, const std::string& port);

}  // namespace mailweir
