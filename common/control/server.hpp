// The listening side of a control socket, open to its owner and root alone.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "common/base/file.hpp"
#include "common/net/event_loop.hpp"

namespace mailweir {

// From a request's name to what turns its record into the reply's. Handlers run on the loop, so each must be short.
using ControlHandlers = std::map<std::string, std::function<std::string(std::string_view)>, std::less<>>;

// Serves until the loop is destroyed. The caller holds the lock that makes it the socket's only owner.
void serve_control(EventLoop& loop, const Path& socket, ControlHandlers handlers);

}  // namespace mailweir
