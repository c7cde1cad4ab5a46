#include <future>

#include "tests/unit/support/redis_server.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(the_redis_connection)

struct OpenConnection {
    OpenConnection() { loop.start(); }
    OpenConnection(const OpenConnection&) = delete;
    OpenConnection& operator=(const OpenConnection&) = delete;
    ~OpenConnection() { loop.stop(); }

    std::string ask(const RedisCommand& command, Duration patience = 60s) {
        return connection.ask(encode_for_redis(command), 1, std::chrono::steady_clock::now() + patience).text;
    }

    EventLoop loop{Log("store")};
    RedisConnection connection{loop, RedisServer::client().settings().servers.front(), {}, {}};
};

BOOST_FIXTURE_TEST_CASE(gives_each_thread_its_own_reply_although_some_overflow_the_socket, OpenConnection) {
    const auto echoes = [&](int thread) {
        for (int i = 0; i < 300; ++i) {
            const std::string words =
                fmt::format("{} {}", thread, i) + std::string(i % 100 == thread ? 1 << 20 : 0, 'x');
            if (ask({"ECHO", words}) != words) return false;
        }
        return true;
    };
    std::array<std::future<bool>, 8> threads;
    int next = 0;
    for (auto& thread : threads) thread = std::async(std::launch::async, echoes, next++);
    for (auto& thread : threads) BOOST_TEST(thread.get());
}

BOOST_FIXTURE_TEST_CASE(fails_every_call_when_one_is_not_answered_in_time, OpenConnection) {
    const auto wait_for_ever = [&](Duration patience) {
        return error_of([&] { ask({"BLPOP", "nothing", "0"}, patience); });
    };
    ask({"PING"});
    auto patient = std::async(std::launch::async, wait_for_ever, 1h);
    BOOST_TEST(wait_for_ever(100ms).ends_with("has not answered in time"));
    BOOST_TEST(patient.get().ends_with("has not answered in time"));
    BOOST_TEST(connection.is_broken());
}

BOOST_FIXTURE_TEST_CASE(knows_that_the_server_has_closed_it_while_it_was_idle, OpenConnection) {
    const std::string id = ask({"CLIENT", "ID"});
    BOOST_TEST(!connection.is_broken());
    OpenConnection().ask({"CLIENT", "KILL", "ID", id});
    BOOST_TEST(connection.is_broken());
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
