#include "common/base/losses.hpp"
#include "tests/unit/support/queue_fixture.hpp"

namespace mailweir::test {
BOOST_FIXTURE_TEST_SUITE(while_the_milter_is_down, QueueFixture)

constexpr const char* tally_rule = "action = 'quarantine'; per = 'global'; period = '1h'; count = 1";

BOOST_AUTO_TEST_CASE(releases_are_counted_later_or_else_reported) {
    start(rule("all", tally_rule));
    milter.down = true;
    tend();
    for (int i = 0; i < 10'001; ++i) sidecar->engine.limiter().count_later({.message = mail("al@example.org")});
    BOOST_TEST(has(spaced(current_losses()), "some released mail is not counted"));
    milter.down = false;
    for (int batch = 0; batch < 50; ++batch) tend();
    BOOST_TEST(used("all", "global").count == 10'000U);
}

BOOST_AUTO_TEST_CASE(a_refund_waits_for_its_return) {
    start(rule("all", tally_rule) + rule("now", "always = true; action = 'quarantine'; hold = 0"));
    submit("a", mail("al@example.org"));
    const auto delivery = next_delivery();
    milter.down = true;
    fates["to@example.net"] = Fate::deferred;
    answer(delivery);
    BOOST_TEST(used("all", "global").count == 1U);
    milter.down = false;
    tend();
    BOOST_TEST(used("all", "global").count == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
