// A real Redis on a Unix socket, shared by the tests of this process.
#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "common/net/event_loop.hpp"
#include "common/redis/client.hpp"
#include "common/redis/connection.hpp"
#include "tests/unit/support/basics.hpp"

namespace mailweir::test {

class RedisServer {
public:
    static RedisServer& usual() {
        static RedisServer server;
        return server;
    }
    // For a test that breaks one Redis and needs another to work.
    static RedisServer& second() {
        static RedisServer server;
        return server;
    }
    static RedisClient& client() { return usual().client_; }
    RedisClient& own_client() { return client_; }

    // Sends a command that no script may, and returns the reply.
    std::string tell(const RedisCommand& command) {
        EventLoop loop{Log("store")};
        loop.start();
        const RedisReply reply = RedisConnection(loop, client_.settings().servers.front(), {}, {})
                                     .ask(encode_for_redis(command), 1, std::chrono::steady_clock::now() + 10s);
        loop.stop();
        return reply.text;
    }

    RedisServer(const RedisServer&) = delete;
    RedisServer& operator=(const RedisServer&) = delete;

private:
    // The child must not go on to make the client, which starts a thread.
    static pid_t start(const Path& socket) {
        if (const pid_t child = ::fork(); child != 0) return child;
        ::prctl(PR_SET_PDEATHSIG, SIGKILL);
        ::execlp("redis-server", "redis-server", "--port", "0", "--save", "", "--logfile", "/dev/null", "--unixsocket",
                 socket.c_str(), nullptr);
        ::_exit(1);
    }

    RedisServer() : process_(start(socket_)) {
        while (!connect_unix(socket_, 1s)) {
            if (::waitpid(process_, nullptr, WNOHANG) != 0) throw std::runtime_error("redis-server does not start");
            std::this_thread::sleep_for(10ms);
        }
    }
    ~RedisServer() {
        ::kill(process_, SIGKILL);
        ::waitpid(process_, nullptr, 0);
    }

    Scratch scratch_;
    Path socket_ = scratch_.path() / "redis";
    pid_t process_;
    RedisClient client_{{.servers = {{.path = socket_}}, .timeout = 10s}};
};

}  // namespace mailweir::test
