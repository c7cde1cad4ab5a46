// A RedisConnection is one connection to one Redis server. Many threads may use it at once, and their commands are
// pipelined. Once it has broken it stays broken, and its owner makes a new one.
#pragma once

#include <chrono>
#include <memory>

#include "common/net/event_loop.hpp"
#include "common/redis/protocol.hpp"
#include "common/redis/settings.hpp"

namespace mailweir {

using Deadline = std::chrono::steady_clock::time_point;

class RedisConnection {
public:
    // Opens in the background, and sends the greeting's encoded commands first. The loop must outlive it.
    RedisConnection(EventLoop& loop, Endpoint server, std::optional<TlsTrust> tls, std::vector<std::string> greeting);
    RedisConnection(const RedisConnection&) = delete;
    RedisConnection& operator=(const RedisConnection&) = delete;
    ~RedisConnection();

    // Sends `count` encoded commands with no other thread's between them, and blocks for the last reply. Throws
    // RedisError.
    //
    // Commands that have not been sent by the deadline never are. If they have been sent and not answered, the
    // connection breaks.
    RedisReply ask(std::string commands, std::size_t count, Deadline deadline);
    [[nodiscard]] bool is_broken() const;

private:
    class Link;
    std::shared_ptr<Link> link_;
};

}  // namespace mailweir
