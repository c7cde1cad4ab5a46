// Compares TCP addresses as an MTA's files spell them with those of our config.
#pragma once

#include <string>

#include "common/net/endpoint.hpp"

namespace mailweir {

// A name or an address, with or without brackets.
bool is_loopback(std::string_view host);

// An empty host is every address of this machine. The port may be a name from /etc/services.
bool is_same_port(const Endpoint& ours, std::string_view host, const std::string& port);

}  // namespace mailweir
