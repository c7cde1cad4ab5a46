#include "limiter/store/redis/failover_store.hpp"

#include <thread>

#include "tests/unit/support/requests.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(the_failover_store)

constexpr std::array policies{OnFailure::local, OnFailure::accept, OnFailure::tempfail};

std::string tell_redis(const RedisCommand& command) {
    return RedisServer::usual().tell(command);
}

RedisSettings impatient() {
    RedisSettings settings = RedisServer::client().settings();
    settings.timeout = 500ms;
    return settings;
}

// A node, and in `store` another node's view of the same Redis.
struct Node : InRedis {
    explicit Node(OnFailure policy, RedisSettings settings = RedisServer::client().settings())
        : client(std::move(settings)), failover(redis, local, policy) {
        recover();
        failover.apply(message({claim("warm-up", Metric::count, 1)}));
    }
    Node(const Node&) = delete;
    Node& operator=(const Node&) = delete;
    // NOLINTNEXTLINE(bugprone-exception-escape): the tests cannot go on without Redis
    ~Node() { tell_redis({"CONFIG", "SET", "maxmemory", "0"}); }

    void recover() {
        failover.probe();
        for (int i = 0; i < 100 && !failover.availability().is_up(); ++i) failover.probe();
    }

    void fill_redis() {
        tell_redis({"CONFIG", "SET", "maxmemory", "1"});
        failover.probe();
    }

    // Redis is stopped during the work, and then runs what it was sent: on a test's clock, no script is too late.
    void without_replies(const std::function<void()>& work) {
        const std::string info = tell_redis({"INFO", "server"});
        const pid_t process = std::stoi(info.substr(info.find("process_id:") + 11));
        ::kill(process, SIGSTOP);
        error_of(work);
        ::kill(process, SIGCONT);
        tell_redis({"PING"});
    }

    [[nodiscard]] StoreRequest release() const {
        StoreRequest request = arriving(message({pace}), now);
        request.claims[0].has_turn = request.queued = true;
        return request;
    }

    [[nodiscard]] Charge one_message() const {
        return {pace.counter, now, pace.window.precision, cost_of(100, 1, false)};
    }
    std::uint64_t in_redis() { return look(store, pace).used.count; }

    Claim pace = claim("key", Metric::count, 3, Role::paced);
    RedisClient client;
    RedisStore redis{client, prefix, "failing node", clock()};
    MemoryStore local{clock(), default_max_keys, true};
    FailoverStore failover;
};

BOOST_AUTO_TEST_CASE(judges_releases_in_a_full_redis_under_every_policy) {
    for (const OnFailure policy : policies) {
        Node node(policy);
        node.store.apply(message({node.pace}));
        node.fill_redis();
        BOOST_TEST(node.failover.availability().trouble.starts_with("Redis is full"));

        for (const unsigned expected : {1U, 1U, 0U}) BOOST_TEST(passed(node.failover, node.release()) == expected);
        BOOST_TEST(look(node.store, node.pace).flagged);
        node.failover.refund({node.one_message()});
        BOOST_TEST(node.in_redis() == 2U);
        node.failover.clear_backlog_flags({{node.pace.counter, node.now}});
        BOOST_TEST(!look(node.store, node.pace).flagged);
        node.failover.renew_backlog_flags({node.pace.counter});
        BOOST_TEST(look(node.store, node.pace).flagged);
        node.failover.reset({node.pace.counter});
        BOOST_TEST(node.in_redis() == 0U);
    }
}

BOOST_AUTO_TEST_CASE(adds_no_counter_for_new_mail_to_a_full_redis_but_counts_that_mail_for_releases) {
    Node node(OnFailure::local);
    node.fill_redis();
    node.failover.apply(message({node.pace}));
    node.failover.apply(message({node.pace}));
    node.failover.probe();
    BOOST_TEST(node.in_redis() == 0U);
    for (const unsigned expected : {1U, 0U}) BOOST_TEST(passed(node.failover, node.release()) == expected);

    tell_redis({"CONFIG", "SET", "maxmemory", "0"});
    node.recover();
    BOOST_TEST(node.in_redis() == 3U);
}

BOOST_AUTO_TEST_CASE(reports_the_usage_of_all_nodes_from_a_full_redis) {
    Node node(OnFailure::local);
    node.store.apply(message({node.pace}));
    node.fill_redis();
    node.failover.apply(message({node.pace}));
    BOOST_TEST(node.failover.read({{node.pace.counter, node.pace.window}}).counters[0].window.used().count == 2U);
}

BOOST_AUTO_TEST_CASE(keeps_new_mail_behind_a_backlog_while_redis_is_full) {
    Node node(OnFailure::local);
    node.fill_redis();
    node.failover.renew_backlog_flags({node.pace.counter});
    BOOST_TEST(passed(node.failover, message({node.pace})) == 0U);
}

BOOST_AUTO_TEST_CASE(charges_once_for_mail_that_passes_after_a_lost_reply_and_else_not_at_all) {
    for (const OnFailure policy : policies) {
        for (const bool queued : {false, true}) {
            Node node(policy, impatient());
            node.store.apply(message({node.pace}));
            std::uint32_t left = 0;
            node.without_replies([&] { left = passed(node.failover, queued ? node.release() : message({node.pace})); });
            BOOST_TEST(left == (policy == OnFailure::local || (policy == OnFailure::accept && !queued) ? 1U : 0U));
            BOOST_TEST(node.in_redis() == 2U);
            node.recover();
            BOOST_TEST(node.in_redis() == 1 + left);
        }
    }
}

BOOST_AUTO_TEST_CASE(undoes_each_claim_of_a_lost_call_even_if_redis_comes_back_full) {
    Node node(OnFailure::tempfail, impatient());
    const Claim other = claim("other", Metric::recipients, 99);
    node.store.apply(message({other}, 5, 7));
    node.without_replies([&] { node.failover.apply(message({node.pace, other}, 2)); });
    const TimePoint down_since = node.failover.availability().since;
    node.fill_redis();
    BOOST_TEST((look(node.store, node.pace).used == Amounts{}));
    BOOST_TEST((look(node.store, other).used == Amounts{1, 5, 7, 35}));
    BOOST_TEST((node.failover.availability().since > down_since));
}

BOOST_AUTO_TEST_CASE(refunds_once_whether_the_reply_is_lost_or_redis_is_down) {
    Node node(OnFailure::local, impatient());
    for (int i = 0; i < 3; ++i) node.failover.apply(node.release());
    node.without_replies([&] {
        node.failover.refund({node.one_message()});
        node.failover.refund({node.one_message()});
    });
    node.recover();
    BOOST_TEST(node.in_redis() == 1U);
}

BOOST_AUTO_TEST_CASE(hands_over_every_batch_once_although_a_reply_is_lost) {
    Node node(OnFailure::local, impatient());
    node.without_replies(
        [&] { node.redis.add(std::vector<PastCharge>(450, {node.one_message(), node.pace.window.length})); });
    BOOST_TEST(node.in_redis() == 200U);
    node.recover();
    BOOST_TEST(node.in_redis() == 450U);
}

BOOST_AUTO_TEST_CASE(comes_back_although_redis_refuses_a_call_for_good) {
    Node node(OnFailure::local);
    tell_redis({"LPUSH", node.store.name_of(node.pace.counter), "not a counter"});
    node.failover.refund({node.one_message()});
    BOOST_TEST(!node.failover.availability().is_up());
    node.recover();
    BOOST_TEST(node.failover.availability().is_up());
}

BOOST_AUTO_TEST_CASE(keeps_one_record_for_calls_that_come_one_after_another) {
    Node node(OnFailure::local);
    for (int i = 0; i < 3; ++i) node.failover.apply(node.release());
    BOOST_TEST(tell_redis({"EVAL", "return #redis.call('KEYS', ARGV[1])", "0", '{' + node.prefix + "}:v1:call:*"}) ==
               "1");
}

BOOST_AUTO_TEST_CASE(hands_over_the_values_and_correspondents_of_an_outage_and_undoes_those_that_got_no_answer) {
    for (const auto& [policy, kept] : {std::pair{OnFailure::local, 1U}, {OnFailure::tempfail, 0U}}) {
        Node node(policy);
        Claim values = claim("values", Metric::recipients, 5, Role::paced);
        values.is_distinct = true;
        StoreRequest request = message({values});
        request.groups[0].values = {7};
        request.groups[0].address = 8;
        request.owner = "user:al";
        request.learns = true;
        node.without_replies([&] { node.failover.apply(request); });
        BOOST_TEST(look(node.store, values).used.recipients == 1U);
        node.recover();
        BOOST_TEST(look(node.store, values).used.recipients == kept);
        BOOST_TEST(node.store.count_correspondents({"user:al"}, 1h).known == kept);
    }
}

// All together they take Redis several times the timeout.
BOOST_AUTO_TEST_CASE(stays_up_when_many_large_messages_end_together) {
    Node node(OnFailure::local, impatient());
    StoreRequest request{.size = 1, .claims = {claim("key", Metric::count, unlimited, Role::paced)}, .learns = true};
    for (Digest address = 2; address < 1002; ++address)
        request.groups.push_back({.recipients = 1, .claims = {0}, .address = address});
    std::atomic<int> in_doubt = 0;
    {
        std::vector<std::jthread> clients(300);
        for (std::jthread& client : clients) {
            request.owner = fmt::format("user:{}", &client - clients.data());
            client = std::jthread([&, request] { in_doubt += node.failover.apply(request).in_doubt ? 1 : 0; });
        }
    }
    BOOST_TEST(in_doubt == 0);
    BOOST_TEST(node.failover.availability().is_up());
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
