// This is the server of a control socket, to which only its owner and root can connect. What a handler throws is sent
// to the client, which throws it as a Failure.
#pragma once

#include <functional>
#include <future>
#include <map>
#include <string>
#include <string_view>

#include "common/base/file.hpp"
#include "common/net/event_loop.hpp"

namespace mailweir {

// Maps a request's name to the function that turns its record into the reply's. Handlers run on the event loop, so each
// must be short.
using ControlHandlers = std::map<std::string, std::function<std::string(std::string_view)>, std::less<>>;

// The same for requests whose work another thread may do. The loop goes on meanwhile.
using SlowControlHandlers =
    std::map<std::string, std::function<std::future<std::string>(std::string_view)>, std::less<>>;

// Throws the Failure, EX_PROTOCOL, that tells a program of another version why its request is not carried out.
[[noreturn]] void refuse_request(std::string_view why);

// Serves until the loop is destroyed. It replaces any socket at that path, so the caller must hold its lock in
// state_dir.
void serve_control(EventLoop& loop, const Path& socket, ControlHandlers handlers, SlowControlHandlers slow = {});

}  // namespace mailweir
