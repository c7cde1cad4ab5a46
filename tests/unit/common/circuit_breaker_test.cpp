#include "common/base/circuit_breaker.hpp"

#include "tests/unit/support/basics.hpp"

namespace mailweir::test {

struct WatchedBreaker : HandClock {
    Texts changes;
    CircuitBreaker breaker{
        [this](const Availability& after) { changes.push_back(after.is_up() ? "up" : after.trouble); }, {1s, 5s}};
};

BOOST_FIXTURE_TEST_SUITE(circuit_breaker, WatchedBreaker)

BOOST_AUTO_TEST_CASE(reports_each_outage_and_its_end_once) {
    BOOST_TEST((!breaker.is_up() && !breaker.is_down()));
    breaker.succeeded(now);
    const TimePoint dropped = now += 1s;
    breaker.failed("refused", now);
    breaker.failed("timeout", now += 1s);
    BOOST_TEST(breaker.availability().trouble == "timeout");
    BOOST_TEST((breaker.availability().since == dropped));
    breaker.succeeded(now += 1s);
    breaker.succeeded(now + 1s);
    BOOST_TEST(spaced(changes) == "refused up");
    BOOST_TEST((breaker.availability().since == now && breaker.availability().last_drop == dropped));
}

BOOST_AUTO_TEST_CASE(doubles_the_wait_up_to_the_longest_and_begins_again_after_a_success) {
    for (const Duration wait : {1s, 2s, 4s, 5s, 5s}) {
        breaker.failed("refused", now);
        BOOST_TEST(!breaker.may_try(now + wait - 1us));
        BOOST_TEST(breaker.may_try(now += wait));
    }
    breaker.succeeded(now);
    breaker.failed("refused", now);
    BOOST_TEST((breaker.next_try() == now + 1s));
}

BOOST_AUTO_TEST_CASE(a_clock_that_is_set_back_does_not_prolong_the_wait) {
    breaker.failed("refused", now);
    BOOST_TEST(breaker.may_try(now - 1h));
}

BOOST_AUTO_TEST_CASE(a_probe_runs_during_an_outage_and_decides_the_state) {
    BOOST_TEST(!breaker.probe([] { throw std::runtime_error("refused"); }, clock()));
    BOOST_TEST(breaker.is_down());
    BOOST_TEST(breaker.probe([] {}, clock()));
    BOOST_TEST(spaced(changes) == "refused up");
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
