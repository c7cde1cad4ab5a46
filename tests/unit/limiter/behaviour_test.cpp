// Rules on who is known, and on how many different values a key has.
#include <rapidcheck/boost_test.h>

#include "limiter/decision/early_check.hpp"
#include "limiter/decision/freeze.hpp"
#include "limiter/decision/learning.hpp"
#include "limiter/decision/release.hpp"
#include "limiter/decision/usage.hpp"
#include "limiter/store/counter_journal.hpp"
#include "tests/unit/support/any.hpp"
#include "tests/unit/support/limiter_fixture.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(behaviour)

// Each letter is a recipient.
Message to(std::string_view letters, const std::string& client = "192.0.2.1") {
    Message message{.sender = "al@example.org", .user = "al", .client = client, .size = 1000};
    for (const char letter : letters) message.recipients.push_back(letter + std::string("@example.net"));
    return message;
}

template <class Store>
struct Account : Store {
    explicit Account(const std::string& keys, const std::string& lead = "")
        : rules(config_of(lead + rule("r", keys)).rules) {}

    Verdict verdict_on(const Message& message) { return decide(rules, message, this->store, this->now); }

    // Returns the refusal's code, or the letters of the recipients that are held.
    std::string stopped(const Message& message) {
        const Verdict verdict = verdict_on(message);
        std::string letters;
        for (const std::uint32_t at : verdict.all_held()) letters += message.recipients[at].front();
        return verdict.refusal ? std::to_string(verdict.refusal->code) : letters;
    }

    std::string refused_at_rcpt(const Message& message) {
        EarlyCheck check(rules, message, this->store);
        if (check.at_mail()) return "all";
        std::string letters;
        for (const std::string& recipient : message.recipients)
            if (check.at_recipient(recipient)) letters += recipient.front();
        return letters;
    }

    Rules rules;
};

constexpr const char* strangers = "per = 'user'; period = '1h'; when = { known = false }; ";
constexpr const char* pacing = "per = 'user'; period = '1h'; action = 'quarantine'; ";

BOOST_AUTO_TEST_CASE_TEMPLATE(is_judged_for_each_recipient_and_only_what_passes_teaches, Store, Stores) {
    Account<Store> al(std::string(strangers) + "recipients = 2; action = 'quarantine'");
    BOOST_TEST(al.stopped(to("abcd")) == "cd");
    BOOST_TEST(al.verdict_on(to("cbde")).held.size() == 1U);
    BOOST_TEST(al.stopped(to("AcB")) == "c");
    Message of_bo = to("abc");
    of_bo.user = "bo";
    BOOST_TEST(al.stopped(of_bo) == "c");
    learn_from(al.rules, std::array{SentMail::of(to("c"), {0}, al.now)}, al.store);
    BOOST_TEST(al.stopped(to("cd")) == "d");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(of_refused_mail_and_of_mail_that_is_taken_back_teaches_nothing, Store, Stores) {
    Account<Store> al(std::string(strangers) + "recipients = 2");
    BOOST_TEST(al.stopped(to("abc")) == "452");
    BOOST_TEST(al.stopped(to("a")).empty());
    take_back(al.verdict_on(to("ab")), al.store);
    BOOST_TEST(al.refused_at_rcpt(to("acabd")) == "bd");
    BOOST_TEST(al.stopped(to("ac")).empty());
    BOOST_TEST(al.stopped(to("b")) == "451");
    BOOST_TEST(al.stopped(to("ca")).empty());
}

BOOST_AUTO_TEST_CASE_TEMPLATE(can_decide_whether_a_rule_without_limits_applies, Store, Stores) {
    for (const auto& [keys, expected] : {std::pair{"action = 'reject'; when = { known = false }", "550"},
                                         {"action = 'quarantine'; hold = '1m'; exempt = { known = true }", "b"},
                                         {"action = 'quarantine'; hold = '1m'; when = { known = true }", "a"}}) {
        Account<Store> al(std::string("always = true; ") + keys);
        learn_from(al.rules, std::array{SentMail::of(to("a"), {0}, al.now)}, al.store);
        BOOST_TEST(al.stopped(to("ab")) == expected);
    }
    Account<Store> al("always = true; action = 'reject'; when = { known = false }");
    learn_from(al.rules, std::array{SentMail::of(to("a"), {0}, al.now)}, al.store);
    BOOST_TEST(al.refused_at_rcpt(to("ab")) == "b");
    BOOST_TEST(al.stopped(to("a")).empty());
    BOOST_TEST(al.stopped(mail("", {"a@example.net"})) == "550");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lets_mail_that_is_too_large_for_strangers_go_to_the_known, Store, Stores) {
    Account<Store> al(std::string(strangers) + "size = 999; action = 'quarantine'");
    learn_from(al.rules, std::array{SentMail::of(to("a"), {0}, al.now)}, al.store);
    BOOST_TEST(al.stopped(to("ab")) == "552");
    BOOST_TEST(al.stopped(to("a")).empty());
    BOOST_TEST(has(decide_release(al.rules, {to("b")}, al.store, true).stranded, "never fit"));
    BOOST_TEST(decide_release(al.rules, {to("a")}, al.store, true).charged);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(is_remembered_from_the_last_mail_and_up_to_a_cap, Store, Stores) {
    Account<Store> al(std::string(strangers) + "recipients = 9",
                      "correspondents = { memory = '10d', max_per_key = 3 }\n");
    const auto strangers_in = [&](const char* letters) {
        return spaced(decide(al.rules, to(letters), al.store, al.now, false).strangers.value());
    };
    al.stopped(to("ab"));
    al.now += 240h;
    al.stopped(to("a"));
    BOOST_TEST(strangers_in("abc") == "2");
    al.now += 1s;
    BOOST_TEST(strangers_in("abc") == "1 2");
    al.stopped(to("cde"));
    BOOST_TEST(strangers_in("acde") == "0");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(since_a_time_is_forgotten_but_not_those_who_were_known_before, Store, Stores) {
    Account<Store> al(std::string(strangers) + "recipients = 9");
    al.stopped(to("a"));
    al.now += 24h * 170;
    al.stopped(to("a"));
    const TimePoint theft = al.now += 24h * 170;
    al.stopped(to("abc"));
    BOOST_TEST(al.store.forget({"user:al", theft}) == 2U);
    BOOST_TEST(spaced(al.verdict_on(to("abc")).strangers.value()) == "1 2");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(counts_towards_a_freeze_only_for_strangers, Store, Stores) {
    Account<Store> al(std::string(strangers) + "count = 1; action = 'quarantine'; freeze_after = 2");
    std::string frozen_by;
    for (const char* letters : {"a", "a", "a", "b", "a", "c"})
        if (!tally_excess(al.rules, al.verdict_on(to(letters)), al.store).empty()) frozen_by += letters;
    BOOST_TEST(frozen_by == "c");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(is_told_for_each_of_very_many_recipients, Store, Stores) {
    Account<Store> al(std::string(strangers) + "recipients = 700; action = 'quarantine'");
    Message message = to("");
    message.recipients = people(1000);
    BOOST_TEST(al.verdict_on(message).all_held().size() == 300U);
    BOOST_TEST(al.verdict_on(message).strangers.value().front() == 700U);
}

BOOST_AUTO_TEST_CASE(takes_at_most_16_bytes_a_pair_in_redis_and_in_the_journal) {
    constexpr std::size_t pairs = 5000;
    InRedis redis;
    InMemory memory;
    OwnerContacts learnt{"user:al"};
    for (Digest address = 0; address < pairs; ++address) learnt.contacts.push_back({address, redis.now});
    redis.store.learn(learnt);
    memory.store.learn(learnt);
    const RedisScript script("return redis.call('MEMORY', 'USAGE', KEYS[1])");
    BOOST_TEST(std::stoul(RedisServer::client().run(script, {redis.store.name_of_owner("user:al")}, {}).text) <
               16 * pairs);

    const Scratch scratch;
    const Path file = scratch.path() / "correspondents";
    CounterJournal(file, memory.store, Log("store"), MemoryStore::Part::correspondents).save();
    BOOST_TEST(std::filesystem::file_size(file) < 13 * pairs);
    InMemory restarted;
    const CounterJournal loaded(file, restarted.store, Log("store"), MemoryStore::Part::correspondents);
    BOOST_TEST(restarted.store.count_correspondents({"user:al"}, 1h).known == pairs);
}

// In the samples, alice@example.org has had mail let out to a@example.net.
template <class Store>
void check_samples(const std::function<void(Store&, const Path&)>& load) {
    Account<Store> alice("per = 'sender'; period = '1d'; exempt = { known = false }; distinct = { recipient = 1 }");
    alice.now = std::chrono::sys_days(std::chrono::year(2026) / 12 / 30);
    load(alice, Path(MAILWEIR_CHECKOUT) / "tests/formats/3");
    const Message message = mail("alice@example.org", {"a@example.net", "b@example.net"});
    const Verdict verdict = decide(alice.rules, message, alice.store, alice.now, false);
    BOOST_TEST((!verdict.refusal && spaced(verdict.strangers.value()) == "1"));
    BOOST_TEST(usage_of(alice.rules, alice.store, std::array{CounterId{"r", "sender:alice@example.org"}}).at(0).used ==
               1U);
}

BOOST_AUTO_TEST_CASE(is_read_from_the_stored_formats) {
    check_samples<InMemory>([](InMemory& memory, const Path& samples) {
        const CounterJournal counters(samples / "counters", memory.store, Log("store"));
        const CounterJournal known(samples / "correspondents", memory.store, Log("store"),
                                   MemoryStore::Part::correspondents);
    });
    check_samples<InRedis>([](InRedis& redis, const Path& samples) {
        const std::string key = "sender:alice@example.org";
        RedisServer::client().run(
            RedisScript("redis.call('MSET', KEYS[1], ARGV[1], KEYS[2], ARGV[2])"),
            {redis.store.name_of_owner(key, RedisStore::Format::v1), redis.store.name_of({"r/recipient", key})},
            {read_file(samples / "redis-correspondents"), read_file(samples / "redis-values")});
    });
    check_samples<InRedis>([](InRedis& redis, const Path&) {
        const Path samples = Path(MAILWEIR_CHECKOUT) / "tests/formats/5";
        const std::string key = "sender:alice@example.org";
        RedisServer::client().run(
            RedisScript("for i = 1, 2 do redis.call('RESTORE', KEYS[i], 0, ARGV[i]) end"),
            {redis.store.name_of_owner(key), redis.store.name_of({"r/recipient", key}, RedisStore::Format::v2)},
            {read_file(samples / "redis-correspondents.dump"), read_file(samples / "redis-values.dump")});
    });
}

BOOST_AUTO_TEST_CASE(of_format_1_in_redis_is_kept_beside_what_is_learnt_since_and_can_be_forgotten) {
    InRedis redis;
    redis.now = std::chrono::sys_days(std::chrono::year(2026) / 12 / 30);
    const std::string key = "sender:alice@example.org";
    RedisServer::client().run(RedisScript("redis.call('SET', KEYS[1], ARGV[1])"),
                              {redis.store.name_of_owner(key, RedisStore::Format::v1)},
                              {read_file(Path(MAILWEIR_CHECKOUT) / "tests/formats/3/redis-correspondents")});
    const auto known = [&] { return redis.store.count_correspondents({key}, CorrespondentLimits().memory).known; };
    const std::uint64_t before = known();
    redis.store.learn({key, {}, {{7, redis.now}}});
    BOOST_TEST((before > 0 && known() == before + 1));
    BOOST_TEST(redis.store.forget({key}) == before + 1);
    BOOST_TEST(known() == 0U);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(of_a_counted_value_passes_though_another_value_has_mail_waiting, Store, Stores) {
    Account<Store> al(std::string(pacing) + "count = 4; distinct = { network = 2 }");
    std::string held;
    for (const char* client :
         {"192.0.2.1", "2001:db8:1:1::1", "198.51.100.1", "192.0.2.99", "2001:db8:1:2::1", "192.0.2.1"})
        held += al.stopped(to("a", client)).empty() ? '.' : 'H';
    BOOST_TEST(held == "..H..H");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(of_the_least_used_value_yields_to_mail_that_has_waited_half_a_period, Store, Stores) {
    Account<Store> al("per = 'user'; action = 'quarantine'; period = '40s'; distinct = { network = 2 }");
    std::string held;
    for (const char* client :
         {"192.0.2.1", "203.0.113.1", "198.51.100.1", "203.0.113.1", "192.0.2.1", "203.0.113.1", "192.0.2.1"}) {
        al.now += 7s;
        held += al.stopped(to("a", client)).empty() ? '.' : 'H';
    }
    BOOST_TEST(held == "..H..H.");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(of_new_values_is_refused_at_once_and_costs_nothing, Store, Stores) {
    Account<Store> al("per = 'user'; period = '1h'; distinct = { recipient = 3, client = 1 }");
    BOOST_TEST(al.stopped(to("abcd", "192.0.2.2")) == "452");
    BOOST_TEST(al.stopped(to("ab")).empty());
    BOOST_TEST(al.refused_at_rcpt(to("a", "192.0.2.2")) == "a");
    BOOST_TEST(al.refused_at_rcpt(to("acdCbe")) == "de");
    const Verdict taken = al.verdict_on(to("ac"));
    BOOST_TEST(has(al.verdict_on(to("d")).refusal.value().text, "allows 3 different recipients per 1h"));
    take_back(taken, al.store);
    BOOST_TEST(al.stopped(to("da")).empty());
    BOOST_TEST(al.stopped(to("c")) == "451");
}

BOOST_AUTO_TEST_CASE(of_different_values_has_overrides) {
    Account<InMemory> al(std::string(pacing) +
                         "distinct = { recipient = 1 }; override = { al = { distinct = { recipient = 2 } } }");
    BOOST_TEST(al.stopped(to("abc")) == "c");
    al.now += 2h;
    Directive override{.kind = Directive::Kind::override, .counter = {"r", "user:al"}, .in_force = true};
    override.limits.set({LimitKind::distinct, "recipient"}, 3);
    al.rules.directives->order(override, al.now);
    BOOST_TEST(al.stopped(to("defg")) == "g");
}

// The model keeps the time of each value's last mail that passed.
RC_BOOST_PROP(of_different_values_is_exact, ()) {
    const std::size_t limit = any_between(1U, 4U);
    Account<InMemory> al(fmt::format("{}hold = 'manual'; distinct = {{ recipient = {} }}", pacing, limit));
    std::map<char, TimePoint> counted;
    for (int step = 0; step < 40; ++step) {
        al.now += *rc::gen::element<Duration>(0s, 1us, 10min, 30min);
        std::erase_if(counted, [&](const auto& value) { return value.second + 1h <= al.now; });
        const std::string letters = *rc::gen::elementOf(Texts{"a", "b", "c", "ab", "de", "fca", "bdf"});
        std::string expected;
        for (const char letter : letters) {
            if (counted.contains(letter) || counted.size() < limit)
                counted[letter] = al.now;
            else
                expected += letter;
        }
        RC_ASSERT(al.stopped(to(letters)) == expected);
    }
}

BOOST_AUTO_TEST_CASE(that_can_have_no_effect_is_refused_in_the_config) {
    for (const auto& [keys, why] : {std::pair{"distinct = { user_domain = 2 }", "only one"},
                                    {"distinct = {}", "empty"},
                                    {"distinct = { netwrok = 2 }", "is not user"},
                                    {"distinct = { network = 0 }", "ambiguous"},
                                    {"distinct = { network = 10001 }", "10000"},
                                    {"count = 1; override = { al = { distinct = { network = 2 } } }", "must name it"},
                                    {"distinct = { country = 2 }", "[geoip] names no file for country"},
                                    {"count = 1; exempt = { asn = [64500] }", "names no file for asn"},
                                    {"count = 1; when = { country = ['Germany'] }", "two letters"},
                                    {"count = 1; when = { country = ['uk'] }", "GB"},
                                    {"count = 1; when = { known = true }; exempt = { known = true }", "never apply"},
                                    {"count = 1; freeze_backlog = 10001", "max_held"},
                                    {"count = 1; on_freeze = ['/bin/true']", "freezes nothing"},
                                    {"count = 1; freeze_backlog = 1; on_freeze = ['true']", "full path"},
                                    {"count = 1; freeze_backlog = 1; on_freeze = '/bin/true -x'", "no shell"}})
        BOOST_TEST(has(error_of([&, more = keys] { config_of(rule("r", pacing + std::string(more))); }), why));
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
