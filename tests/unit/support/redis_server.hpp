// A real Redis on a Unix socket, shared by the tests of this process.
#pragma once

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <thread>

#include "common/redis/client.hpp"
#include "tests/unit/support/basics.hpp"

namespace mailweir::test {

class RedisServer {
public:
    static RedisClient& client() {
        static RedisServer server;
        return server.client_;
    }

    RedisServer(const RedisServer&) = delete;
    RedisServer& operator=(const RedisServer&) = delete;

private:
    RedisServer() : process_(::fork()) {
        if (process_ == 0) {
            ::prctl(PR_SET_PDEATHSIG, SIGKILL);
            ::execlp("redis-server", "redis-server", "--port", "0", "--save", "", "--logfile", "/dev/null",
                     "--unixsocket", socket_.c_str(), nullptr);
            ::_exit(1);
        }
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
