#include "limiter/counter_journal.hpp"

#include "tests/unit/support/door.hpp"

namespace mailweir::test {
BOOST_FIXTURE_TEST_SUITE(counters_in_memory, Door)

// How many messages of the sender a new process would let pass.
int room_after_restart(const Door& before, const Path& file, const std::string& sender) {
    Door after;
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
