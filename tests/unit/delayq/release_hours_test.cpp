#include "tests/unit/support/queue_fixture.hpp"

namespace mailweir::test {
BOOST_FIXTURE_TEST_SUITE(release_hours, QueueFixture, *boost::unit_test::label("schedule"))

// The clock starts at midnight.
constexpr const char* by_day = "; release_hours = ['08:00-18:00']; timezone = 'UTC'";
constexpr const char* news = "news@example.org";

BOOST_AUTO_TEST_CASE(hold_new_mail_under_its_key_for_as_long_as_the_backlog_is_there) {
    start(rule("pace", std::string("action = 'quarantine'; per = 'sender'; period = '1m'; count = 1") + by_day));
    submit("a", mail(news));
    submit("b", mail(news));
    for (int i = 0; i < 12; ++i) after(10s);
    restart_sidecar();
    for (int i = 0; i < 12; ++i) after(10s);
    submit("c", mail(news));
    BOOST_TEST(states() == "b=delayed c=delayed");
    BOOST_TEST(work(QueueAction::remove, {.key = news}).size() == 2U);
    tend();
    BOOST_TEST(send(mail(news)) == "pass");
}

BOOST_AUTO_TEST_CASE(of_one_rule_stop_the_ageing_of_mail_that_waits_for_another) {
    start("queue = { lifetime = '12h' }\n" +
          rule("office", std::string("always = true; action = 'quarantine'") + by_day) +
          rule("pace", "action = 'quarantine'; per = 'sender'; period = '1d'; count = 1"));
    now += 9h;
    submit("a", mail(news));
    submit("b", mail(news));
    BOOST_TEST(after(0s) == "a");
    BOOST_TEST(after(9h).empty());
    BOOST_TEST(states() == "b=delayed");
    BOOST_TEST(after(14h).empty());
    BOOST_TEST(after(1h + 1min) == "b");
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
