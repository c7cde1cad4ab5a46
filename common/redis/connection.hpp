// One connection to one Redis, shared by many threads. Their commands are pipelined.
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

    // Sends encoded commands with nothing between them, and waits for the last reply. Throws RedisError.
    //
    // What has not been sent by the deadline never is. If it has been sent and not answered, the connection breaks.
    RedisReply ask(std::string commands, std::size_t count, Deadline deadline);
    [[nodiscard]] bool is_broken() const;

private:
    class Link;
    std::shared_ptr<Link> link_;
};

}  // namespace mailweir
