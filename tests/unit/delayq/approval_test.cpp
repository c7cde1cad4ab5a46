#include "tests/unit/support/queue_fixture.hpp"

namespace mailweir::test {
BOOST_FIXTURE_TEST_SUITE(approval, QueueFixture, *boost::unit_test::label("schedule"))

constexpr const char* al = "sender:al@example.org";
constexpr const char* own_limit = "action = 'quarantine'; per = 'sender'; period = '1h'; count = 1";

BOOST_AUTO_TEST_CASE(frees_what_waits_uncounted_and_nothing_that_comes_later) {
    start(rule("own", own_limit));
    for (const char* label : {"a", "b", "c"}) submit(label, mail("al@example.org"));
    for (const char* label : {"x", "y"}) submit(label, mail("bo@example.org"));
    BOOST_TEST(after(0s) == "a x");
    approve(al);
    submit("d", mail("al@example.org"));
    BOOST_TEST(after(1s) == "b c");
    BOOST_TEST(used("own", al).count == 1U);
    BOOST_TEST(states() == "y=paced d=paced");
}

BOOST_AUTO_TEST_CASE(leaves_a_shared_limit_to_pace_the_mail) {
    start(rule("own", own_limit) +
          rule("provider", "action = 'quarantine'; per = 'recipient_domain'; period = '1m'; count = 2"));
    for (const char* label : {"a", "b", "c", "d", "e"}) submit(label, mail("al@example.org"));
    approve(al);
    BOOST_TEST(after(1s) == "a b");
    BOOST_TEST(after(61s) == "c d");
    BOOST_TEST(after(61s) == "e");
}

BOOST_AUTO_TEST_CASE(ends_the_keys_own_holds_of_every_kind_but_not_an_operators) {
    for (const char* hold : {"paced", "1h", "manual"}) {
        QueueFixture site;
        site.start(rule("own", fmt::format("{}; hold = '{}'", own_limit, hold)));
        for (const char* label : {"a", "b"}) site.submit(label, mail("al@example.org"));
        site.work(QueueAction::hold, {.ids = {site.submit("c", mail("al@example.org"))}});
        site.approve(al);
        site.restart_sidecar();
        BOOST_TEST(site.after(1s) == "a b", hold);
        BOOST_TEST(site.states() == "c=manual", hold);
    }
}

BOOST_AUTO_TEST_CASE(yields_to_a_later_freeze) {
    start(rule("own", own_limit));
    for (const char* label : {"a", "b"}) submit(label, mail("al@example.org"));
    approve(al);
    set_frozen(al, true);
    BOOST_TEST(after(1s) == "a");
    BOOST_TEST(states() == "b=frozen");
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
