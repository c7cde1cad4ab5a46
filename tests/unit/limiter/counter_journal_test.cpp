#include "limiter/store/counter_journal.hpp"

#include "tests/unit/support/limiter_fixture.hpp"

namespace mailweir::test {
BOOST_FIXTURE_TEST_SUITE(counters_in_memory, LimiterFixture)

// How many messages of the sender a new process would let pass.
int room_after_restart(const LimiterFixture& before, const Path& file, const std::string& sender) {
    LimiterFixture after;
    after.now = before.now;
    after.rules = before.rules;
    const CounterJournal journal(file, after.store, Log("test"));
    return after.passing(99, mail(sender));
}

BOOST_AUTO_TEST_CASE(idle_keys_are_forgotten) {
    configure(rule("r", "per = 'sender'; period = '1m'; count = 5"));
    for (const std::string& sender : people(100)) send(mail(sender));
    now += 59s;
    send(mail("busy@example.org"));
    now += 1s;
    BOOST_TEST(store.size() == 101U);
    for (std::size_t shard = 0; shard < MemoryStore::shard_count; ++shard) store.forget_idle(shard);
    BOOST_TEST(store.size() == 1U);
}

BOOST_AUTO_TEST_CASE(a_flood_of_new_keys_stays_under_the_cap_and_evicts_no_heavy_sender) {
    constexpr std::size_t max_keys = 10'000;
    configure(
        rule("r", "per = 'sender'; period = '1h'; recipients = 3; size = '5M'; when = { sender = ['@b.example'] }") +
        rule("line",
             "per = 'sender'; period = '1h'; count = 1; action = 'quarantine'; when = { sender = ['@c.example'] }"));
    MemoryStore capped(clock(), max_keys);
    const auto passes = [&](const Message& message) {
        const Verdict verdict = decide(rules, message, capped, now += 1us);
        return !verdict.refusal && verdict.held.empty();
    };
    const std::vector<Message> heavy{mail("many@b.example", people(3)), mail("large@b.example", people(1), 4U << 20U),
                                     mail("waiting@c.example")};
    for (const Message& message : heavy) BOOST_TEST((passes(message) && !passes(message)));
    BOOST_TEST(passes(mail("light@b.example")));

    for (const std::string& sender : people(4 * max_keys, "b.example")) BOOST_REQUIRE(passes(mail(sender)));
    BOOST_TEST((capped.size() > max_keys * 9 / 10 && capped.size() <= max_keys));
    BOOST_TEST(capped.take_evictions() + capped.size() == 4 * max_keys + 4);
    for (const Message& message : heavy) BOOST_TEST(!passes(message));
    BOOST_TEST(passes(mail("light@b.example", people(3))));
    BOOST_TEST(!passes(mail("light@b.example")));
}

BOOST_AUTO_TEST_CASE(a_reset_is_saved_even_if_idle_keys_are_forgotten_first) {
    const Scratch scratch;
    configure(rule("r", "per = 'sender'; period = '1h'; count = 10"));
    CounterJournal journal(scratch.path() / "counters", store, Log("test"));
    passing(4, mail("a@b.example"));
    journal.save();
    store.reset({{"r", "sender:a@b.example"}});
    for (std::size_t shard = 0; shard < MemoryStore::shard_count; ++shard) store.forget_idle(shard);
    journal.save();
    BOOST_TEST(room_after_restart(*this, scratch.path() / "counters", "a@b.example") == 10);
}

BOOST_AUTO_TEST_CASE(numbers_of_any_size_are_packed_and_a_cut_one_is_noticed) {
    for (const std::uint64_t number : {0UL, 127UL, 128UL, 1UL << 35U, unlimited}) {
        const Packed packed(number);
        BOOST_TEST(Unpacker{packed.bytes()}.number() == number);
        BOOST_CHECK_THROW(Unpacker{packed.bytes().substr(0, packed.bytes().size() - 1)}.number(), BadValue);
    }
}

BOOST_AUTO_TEST_CASE(a_restart_keeps_all_that_was_saved_and_a_torn_file_all_before_the_tear) {
    const Scratch scratch;
    const Path file = scratch.path() / "counters";
    const std::string sender = "caf\xE9@example.org";
    configure(rule("r", "per = 'sender'; period = '1h'; count = 10"));
    CounterJournal journal(file, store, Log("test"));
    for (int round = 0; round < 3; ++round, now += 5min) {
        passing(2, mail(sender));
        journal.save();
    }
    BOOST_TEST(room_after_restart(*this, file, sender) == 4);
    std::filesystem::resize_file(file, std::filesystem::file_size(file) - 1);
    BOOST_TEST(room_after_restart(*this, file, sender) == 6);
    scratch.write("counters", "nonsense");
    BOOST_TEST(room_after_restart(*this, file, sender) == 10);
}

BOOST_AUTO_TEST_CASE(the_file_does_not_grow_for_ever) {
    const Scratch scratch;
    const Path file = scratch.path() / "counters";
    configure(rule("r", "per = 'recipient'; period = '1h'; count = 99"));
    CounterJournal journal(file, store, Log("test"));
    const Message message = mail("a@b.example", people(500, std::string(200, 'd')));
    for (int round = 0; round < 20; ++round) {
        send(message);
        journal.save();
    }
    BOOST_TEST(std::filesystem::file_size(file) < 1'300'000U);
}

BOOST_AUTO_TEST_CASE(waiting_mail_is_not_overtaken_after_a_long_stop) {
    const Scratch scratch;
    configure(rule("r", "per = 'sender'; period = '1m'; count = 1; action = 'quarantine'"));
    CounterJournal journal(scratch.path() / "counters", store, Log("test"));
    passing(2, mail("a@b.example"));
    journal.save();
    now += 1h;
    BOOST_TEST(room_after_restart(*this, scratch.path() / "counters", "a@b.example") == 0);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
