// Tries a socket once, for the command line. Each function blocks for a few seconds at most.
#pragma once

#include <string>

#include "common/smtp/relay.hpp"

namespace mailweir {

// These return what is wrong, or "".
std::string connection_trouble(const Endpoint& address);
// Goes as far as a release would before it names a sender.
std::string relay_trouble(Relay relay);

// These throw StreamError. The first returns at least `length` bytes of the answer, and sends the farewell after it.
std::string exchange_once(const Endpoint& address, std::string request, std::size_t length, std::string_view farewell);
void send_once(Relay relay, std::string sender, std::string recipient, std::string content);

}  // namespace mailweir
