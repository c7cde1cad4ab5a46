#include "tests/unit/support/any.hpp"
#include "tests/unit/support/requests.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(the_redis_store)

StoreRequest any_request(TimePoint now, bool has_boundaries) {
    StoreRequest request{
        .size = any_between(0U, 50U), .charge = any_between(0, 5) > 0, .queued = any_between(0, 1) == 1};
    if (request.queued || any_between(0, 1) == 1) request.arrived = now - 1s * any_between(0, 5);
    request.groups.resize(any_between(0U, 3U));
    for (ClaimGroup& group : request.groups)
        group = {.recipients = any_between(1U, 4U), .held = any_between(0, 7) == 0};
    for (int key = 0; key < 4; ++key) {
        if (any_between(0, 1) == 0) continue;
        Claim made{
            .counter = {"rule", std::to_string(key)},
            .window = {5s * (key + 1), 700ms * (key + 1)},
            .role = *rc::gen::element(Role::refusing, Role::paced, Role::paced, Role::capped, Role::tally, Role::meter),
            .recipients = any_between(1U, 4U),
            .dry_run = any_between(0, 5) == 0,
            .paid = any_between(0, 5) == 0,
            .has_turn = any_between(0, 2) == 0};
        if (key % 2 == 1 && has_boundaries) made.window = {30s, 1s, now - now.time_since_epoch() % 20s + 20s};
        for (const Metric metric : all_metrics)
            if (any_between(0, 1) == 1)
                made.limits[metric] = any_between(1U, LimitId::of(metric).is_in_bytes() ? 400U : 9U);
        for (ClaimGroup& group : request.groups)
            if (!made.counts_all() && any_between(0, 2) > 0)
                group.claims.push_back(static_cast<std::uint32_t>(request.claims.size()));
        request.claims.push_back(made);
    }
    return request;
}

RecipientKinds any_whom() {
    return *rc::gen::element(RecipientKinds{.strangers = true}, RecipientKinds{.known = true});
}

void give_any_values(const StoreRequest& request, ClaimGroup& group) {
    for (std::uint32_t i = 0; i < request.claims.size(); ++i)
        if (request.claims[i].counts_all() && request.claims[i].needs_groups()) group.claims.push_back(i);
    for (const std::uint32_t i : group.claims)
        group.values.push_back(request.claims[i].is_distinct ? any_between(2U, 6U) : 0);
    group.address = any_between(2U, 9U);
    if (any_between(0, 7) == 0) group.held_for = any_whom();
    if (any_between(0, 15) == 0) group.refused_for = any_whom();
    group.is_answered = any_between(0, 15) == 0;
}

// It has claims that depend on who is known, and one on different values.
StoreRequest any_request_of_owner(TimePoint now, bool has_boundaries) {
    StoreRequest request = any_request(now, has_boundaries);
    request.owner = *rc::gen::elementOf(Texts{"", "user:al", "user:bo"});
    request.memory.memory = 20s;
    request.learns = !request.owner.empty() && any_between(0, 2) > 0;
    for (Claim& claim : request.claims) {
        if (any_between(0, 2) == 0) claim.whom = any_whom();
        if (claim.counter.key < "2") continue;
        claim.is_distinct = true;
        claim.limits = no_limits;
        claim.limits.recipients = any_between(1U, 3U);
    }
    for (ClaimGroup& group : request.groups) give_any_values(request, group);
    for (Claim& claim : request.claims)
        if (claim.needs_groups() && request.charge) claim.recipients = 0;
    return request;
}

std::string in_words(const StoreOutcome& outcome) {
    std::string words = outcome.refused ? "refused" : "taken";
    for (const auto& [used, marked, cost, shortfall, values] : outcome.claims) {
        for (const Metric metric : all_metrics) words += fmt::format(" {}+{}", used[metric], cost[metric]);
        words += fmt::format("{} [{}]", marked ? " marked" : "", spaced(values));
        if (shortfall)
            words += fmt::format(" lacks {} {}", shortfall->metric ? LimitId::of(*shortfall->metric).name() : "turn",
                                 shortfall->wait.count());
    }
    for (const auto& group : outcome.groups)
        words += fmt::format("; {} but {}, {}", group.passed, spaced(group.blockers), group.is_known);
    return words;
}

std::string readings_in_words(CounterStore& store, const StoreRequest& request) {
    std::vector<CounterQuery> queries;
    queries.reserve(request.claims.size());
    for (const Claim& claim : request.claims)
        queries.push_back({claim.counter, claim.window, claim.is_distinct ? claim.limits.recipients : 0});
    std::string words;
    for (const auto& [window, flagged, values, room_at] : store.read(queries).counters) {
        for (const auto& [last, amounts] : window.slots())
            words += fmt::format(" {}: {} {}", last.time_since_epoch().count(), amounts.count, amounts.total_size);
        words += fmt::format(" {} {} {};", flagged, values, room_at.value_or(TimePoint()).time_since_epoch().count());
    }
    return words;
}

BOOST_AUTO_TEST_CASE(answers_every_request_as_the_memory_store_does) {
    BOOST_TEST(rc::check([] {
        InMemory memory;
        InRedis redis;
        std::vector<Charge> charges;
        const auto next_request = any_between(0, 1) == 0 ? any_request : any_request_of_owner;
        const bool has_boundaries = any_between(0, 1) == 0;
        for (int step = 0; step < 30; ++step) {
            redis.now = memory.now += *rc::gen::element<Duration>(0s, 1us, 333ms, 1s, 3s, 14s);
            const StoreRequest request = next_request(memory.now, has_boundaries);
            const StoreOutcome outcome = memory.store.apply(request);
            RC_ASSERT(in_words(redis.store.apply(request)) == in_words(outcome));
            if (request.claims.empty()) continue;
            RC_ASSERT(readings_in_words(redis.store, request) == readings_in_words(memory.store, request));
            const std::size_t chosen = any_between<std::size_t>(0, request.claims.size() - 1);
            const Claim& first = request.claims[chosen];
            if (const StoreOutcome::OfClaim& result = outcome.claims[chosen];
                !first.is_distinct || !result.values.empty())
                charges.push_back(outcome.charge_for(first, chosen));
            if (charges.empty()) continue;
            const int chore = any_between(0, 9);
            const PastCharge peak{{first.counter, memory.now, first.window.precision, {2, 3, 200, 0}},
                                  first.window.length};
            const Charge refunded = *rc::gen::elementOf(charges);
            for (CounterStore* store : std::array<CounterStore*, 2>{&memory.store, &redis.store}) {
                if (chore == 0) store->refund({refunded});
                if (chore == 1) store->clear_backlog_flags({{first.counter, memory.now}});
                if (chore == 3 && !first.is_distinct && !first.window.boundary) store->raise({peak});
                if (chore == 2) store->renew_backlog_flags({first.counter});
            }
        }
    }));
}

BOOST_AUTO_TEST_CASE(keeps_correspondents_as_the_memory_store_does) {
    BOOST_TEST(rc::check([] {
        InMemory memory;
        InRedis redis;
        for (int step = 0; step < 20; ++step) {
            redis.now = memory.now += *rc::gen::element<Duration>(0s, 400ms, 3s, 100s);
            OwnerContacts learnt{"user:al", {.memory = *rc::gen::element<Duration>(400s, 400s, 400s, 50s)}};
            for (int i = any_between(1, 4); i > 0; --i)
                learnt.contacts.push_back(
                    {any_between(2U, 12U), memory.now - 1s * *rc::gen::element(-9, 0, 0, 1, 30, 500)});
            CorrespondentFilter gained{"user:al", memory.now - 1s * any_between(0, 200)};
            const bool forgets = any_between(0, 4) == 0;
            if (any_between(0, 1) == 0) gained.among = {{any_between(2U, 12U), any_between(2U, 12U)}};
            const auto course_in = [&](CounterStore& store) {
                store.learn(learnt);
                const CorrespondentCount count = store.count_correspondents(gained, learnt.limits.memory);
                return std::tuple(count.known, count.gained, count.earliest, forgets ? store.forget(gained) : 0);
            };
            RC_ASSERT(course_in(redis.store) == course_in(memory.store));
        }
    }));
}

// A release never takes the short cut, and differs from new mail in nothing else while no flag is set.
BOOST_AUTO_TEST_CASE(stores_the_same_bytes_with_the_short_cut_as_without) {
    const auto stored = [](const RedisStore& store, const Claim& claim) {
        static const RedisScript script(
            "return (redis.call('GET', KEYS[1]) or '') .. math.max(redis.call('PEXPIRETIME', KEYS[1]), 0)");
        return RedisServer::client().run(script, {store.name_of(claim.counter)}, {}).text;
    };
    BOOST_TEST(rc::check([&] {
        InRedis quick;
        InRedis slow;
        for (int step = 0; step < 20; ++step) {
            slow.now = quick.now += *rc::gen::element<Duration>(-1s, 0s, 1us, 333ms, 1s, 3s, 14s);
            StoreRequest request = any_request(quick.now, false);
            request.arrived.reset();
            if (any_between(0, 3) == 0) request.size = 0;
            for (Claim& claim : request.claims) {
                claim.paid = false;
                claim.window.precision *= any_between(1, 2);
            }
            request.queued = false;
            const StoreOutcome outcome = quick.store.apply(request);
            request.queued = true;
            RC_ASSERT(in_words(slow.store.apply(request)) == in_words(outcome));
            for (const Claim& claim : request.claims)
                RC_ASSERT(stored(quick.store, claim) == stored(slow.store, claim));
        }
    }));
}

BOOST_FIXTURE_TEST_CASE(names_keys_readably_and_shortly, InRedis) {
    BOOST_TEST(store.name_of({"hourly", "user:a@b.example"}) == '{' + prefix + "}:v1:counter:hourly:user:a@b.example");
    BOOST_TEST(store.name_of({"r", "a b%\r\n\xff"}).ends_with(":r:a%20b%25%0D%0A%FF"));
    const std::string long_key(5000, '\n');
    BOOST_TEST(store.name_of({"r", long_key}).size() < 650U);
    BOOST_TEST(store.name_of({"r", long_key}) != store.name_of({"r", long_key + 'x'}));
}

// Two nodes whose queues wait for one key, at one message a minute. The first node's mail is the older.
struct TwoQueues : InRedis {
    TwoQueues() {
        store.apply(message({pace}));
        ask(store, older);
        ask(other, older + 1s);
        now += 60s;
    }

    StoreOutcome ask(CounterStore& node, TimePoint arrived) const {
        StoreRequest request = arriving(message({pace}), arrived);
        request.claims[0].has_turn = request.queued = true;
        return node.apply(request);
    }

    RedisStore other{RedisServer::client(), prefix, "another node", clock()};
    Claim pace = claim("key", Metric::count, 1, Role::paced);
    TimePoint older = now;
};

BOOST_FIXTURE_TEST_CASE(gives_room_to_the_oldest_mail_of_all_nodes, TwoQueues) {
    BOOST_TEST(ask(other, older + 1s).groups[0].passed == 0U);
    BOOST_TEST(ask(store, older).groups[0].passed == 1U);
    ask(store, older + 2s);
    ask(other, older + 1s);
    now += 60s;
    BOOST_TEST(ask(store, older + 2s).groups[0].passed == 0U);
    BOOST_TEST(ask(other, older + 1s).groups[0].passed == 1U);
}

BOOST_FIXTURE_TEST_CASE(passes_over_a_node_that_does_not_take_its_turn, TwoQueues) {
    now += 2s;
    store.renew_backlog_flags({pace.counter});
    BOOST_TEST(ask(other, older + 1s).groups[0].passed == 1U);
}

BOOST_FIXTURE_TEST_CASE(keeps_new_mail_back_until_the_backlog_has_drained_on_every_node, TwoQueues) {
    other.clear_backlog_flags({{pace.counter, now}});
    BOOST_TEST(passed(other, message({pace})) == 0U);
    store.clear_backlog_flags({{pace.counter, now}});
    BOOST_TEST(passed(other, message({pace})) == 1U);
}

BOOST_FIXTURE_TEST_CASE(reads_a_counter_of_format_1, InRedis) {
    const Claim counted = claim("r", Metric::count, 9, Claim::Role::paced);
    const std::string sample = read_file(Path(MAILWEIR_CHECKOUT) / "tests/formats/1/redis-counter");
    RedisServer::client().run(RedisScript("redis.call('SET', KEYS[1], ARGV[1])"), {store.name_of(counted.counter)},
                              {sample});
    BOOST_TEST((look(store, counted).used == Amounts{1, 2, 3, 6}));
    BOOST_TEST(look(store, counted).flagged);
}

BOOST_FIXTURE_TEST_CASE(finds_each_of_many_correspondents_and_drops_the_oldest_past_the_limit, InRedis) {
    const CorrespondentLimits limits{.max_per_key = 1600};
    const auto contacts = [&](Digest first, Digest end) {
        OwnerContacts learnt{"user:al", limits};
        for (Digest address = first; address < end; ++address) learnt.contacts.push_back({address, now});
        return learnt;
    };
    const auto known = [&](Digest first, Digest end) {
        now += 1s;
        return std::ranges::count(store.known_before(contacts(first, end)), true);
    };
    for (Digest first = 1; first <= 1600; first += 100, now += 1s) store.learn(contacts(first, first + 100));
    BOOST_TEST(known(1, 1601) == 1600);
    BOOST_TEST(known(1601, 3000) == 0);

    store.learn(contacts(1601, 1701));
    BOOST_TEST(known(1, 201) == 0);
    BOOST_TEST(known(201, 1701) == 1500);
    BOOST_TEST(store.forget({"user:al", now - 4s}) == 100U);
    BOOST_TEST(store.count_correspondents({"user:al"}, limits.memory).known == 1400U);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
