// These functions let a command such as `doctor` try a server once. They block, with a timeout of about ten seconds for
// each step.
#pragma once

#include <string>

#include "common/smtp/relay.hpp"

namespace mailweir {

// Connects, and returns what went wrong, or "".
std::string connection_trouble(const Endpoint& address);
// Also says EHLO, starts TLS and logs in, as a release would. Returns what went wrong, or "".
std::string relay_trouble(Relay relay);

// Sends the request, reads at least `length` bytes, sends the farewell and returns what it read. Throws StreamError.
std::string exchange_once(const Endpoint& address, std::string request, std::size_t length, std::string_view farewell);
// Sends one message. Throws StreamError unless the relay accepts it.
void send_once(Relay relay, std::string sender, std::string recipient, std::string content);

}  // namespace mailweir
