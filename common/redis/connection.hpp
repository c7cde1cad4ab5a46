// A RedisConnection is one connection to one Redis server. Many threads may use it at once, and their commands are
// pipelined. Once it has broken it stays broken, and its owner makes a new one.
#pragma once

#include <memory>

#include "common/net/direct_stream.hpp"
#include "common/net/event_loop.hpp"
#include "common/redis/protocol.hpp"
#include "common/redis/settings.hpp"

namespace mailweir {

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
    // If the connection is not open by the deadline, the commands are never sent. If it is, and they have no answer by
    // then, it breaks.
    RedisReply ask(std::string_view commands, std::size_t count, Deadline deadline);
    [[nodiscard]] bool is_broken() const;

private:
    class Link;
    std::shared_ptr<Link> link_;
};

}  // namespace mailweir
