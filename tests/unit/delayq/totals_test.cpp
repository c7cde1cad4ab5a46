#include "spool/spool_name.hpp"
#include "tests/unit/support/queue_fixture.hpp"

namespace mailweir::test {
BOOST_FIXTURE_TEST_SUITE(the_totals, QueueFixture, *boost::unit_test::label("schedule"))

// "paced=2": the messages in each state.
std::string totals_in(Schedule& schedule) {
    Texts all;
    for (const auto& [state, backlog] : schedule.totals())
        all.push_back(fmt::format("{}={}", boost::describe::enum_to_string(state, ""), backlog.messages));
    return spaced(all);
}

// That of the message's spool file, which is in the file's name.
Bytes stored_size(Schedule& schedule, const std::string& id) {
    return SpoolName::size_in(schedule.get(id).value().file);
}

BOOST_AUTO_TEST_CASE(follow_mail_through_its_states_and_a_restart) {
    start(rule("r", "action = 'quarantine'; per = 'sender'; period = '1h'; count = 1"));
    submit("a", mail("al@example.org"));
    const std::string oldest = submit("b", mail("al@example.org", people(1), 100));
    const std::string next = submit("c", mail("al@example.org", people(1), 20));
    const std::string last = submit("d", mail("al@example.org", people(1), 3));
    tend();
    BOOST_TEST(totals_in(sidecar->queue().schedule()) == "paced=3");

    work(QueueAction::hold, {.ids = {oldest}});
    restart_sidecar();
    Schedule& schedule = sidecar->queue().schedule();
    BOOST_TEST(totals_in(schedule) == "paced=2 manual=1");
    BOOST_TEST(schedule.totals().at(MailState::manual).size == stored_size(schedule, oldest));
    BOOST_TEST(schedule.totals().at(MailState::paced).size ==
               stored_size(schedule, next) + stored_size(schedule, last));
    BOOST_TEST(schedule.totals().at(MailState::paced).oldest_id == next);
    BOOST_TEST(sum_of(schedule.totals()).oldest_id == oldest);

    work(QueueAction::remove, {.ids = {oldest}});
    BOOST_TEST(after(62min) == "a c");
    BOOST_TEST(totals_in(schedule) == "paced=1");
    BOOST_TEST(sum_of(schedule.totals()).size == stored_size(schedule, last));
}

BOOST_AUTO_TEST_SUITE_END()
BOOST_FIXTURE_TEST_SUITE(the_local_totals, QueueFixture)

using the_totals::stored_size;
using the_totals::totals_in;

BOOST_AUTO_TEST_CASE(are_taken_back_with_a_transaction_that_fails) {
    start(rule("m", "always = true; action = 'quarantine'; hold = 'manual'"));
    const std::string id = submit("a", mail("al@example.org", people(1), 100));
    tend();
    Schedule& schedule = sidecar->queue().schedule();
    const auto remove_and_fail = [&] {
        schedule.forget({.envelope = {.id = id}});
        BOOST_TEST(totals_in(schedule) == "");
        throw BadValue("the disk is full");
    };
    BOOST_CHECK_THROW(schedule.transact(remove_and_fail), BadValue);
    BOOST_TEST(totals_in(schedule) == "manual=1");
    BOOST_TEST(sum_of(schedule.totals()).size == stored_size(schedule, id));
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
