// Tries a socket once, for the command line. Each blocks for a few seconds at most, and returns what is wrong, or "".
#pragma once

#include <string>

#include "delayq/settings.hpp"

namespace mailweir {

std::string connection_trouble(const Endpoint& address);
// Goes as far as a release would before it names a sender.
std::string relay_trouble(Relay relay);

}  // namespace mailweir
