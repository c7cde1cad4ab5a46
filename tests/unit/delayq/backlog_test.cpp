#include "common/control/call.hpp"
#include "limiter/decision/freeze.hpp"
#include "tests/unit/support/queue_fixture.hpp"

namespace mailweir::test {

BOOST_AUTO_TEST_SUITE(freeze_backlog, *boost::unit_test::label("schedule"))

struct WatchedSender : QueueFixture {
    WatchedSender() {
        handle<ReportBacklog>(milter.handlers, [this](const ReportBacklog& report) {
            is_frozen =
                is_frozen || judge_backlog(rules, report.counter, report.waiting, store) == BacklogVerdict::freeze;
            return true;
        });
        start(rule("pace", "action = 'quarantine'; per = 'sender'; period = '1m'; count = 4; freeze_backlog = 5"));
    }

    void send_at_once(int messages) {
        while (messages-- > 0) submit("m", mail("al@example.org"));
        after(0s);
    }

    // Sends at half the allowed rate, while nothing can be delivered or all can.
    void send_slowly(int messages, bool relay_is_up) {
        while (messages-- > 0) {
            submit("m", mail("al@example.org"));
            for (int i = 0; i < 3; ++i) {
                now += 10s;
                relay_is_up ? static_cast<void>(after(0s)) : tend();
                sidecar->engine.changes().renew_backlog_flags();
            }
        }
    }

    bool is_frozen = false;
};

BOOST_FIXTURE_TEST_CASE(freezes_at_the_threshold, WatchedSender) {
    send_at_once(4 + 4);
    BOOST_TEST(!is_frozen);
    send_at_once(1);
    BOOST_TEST(is_frozen);
}

BOOST_FIXTURE_TEST_CASE(weighs_a_backlog_by_its_recipients, WatchedSender) {
    start(rule("pace",
               "action = 'quarantine'; per = 'sender'; period = '1m'; recipients = 3; "
               "freeze_backlog = { count = 50, recipients = 7 }"));
    for (const bool is_enough : {false, false, false, true}) {
        submit("m", mail("al@example.org", {"a@example.net", "b@example.net", "c@example.net"}));
        after(0s);
        BOOST_TEST(is_frozen == is_enough);
    }
}

BOOST_FIXTURE_TEST_CASE(freezes_a_backlog_that_cannot_leave_within_the_lifetime, WatchedSender) {
    start("queue = { lifetime = '150s' }\n" +
          rule("pace", "action = 'quarantine'; per = 'sender'; period = '1m'; count = 4; freeze_backlog = 50"));
    send_at_once(4 + 2 * 4);
    BOOST_TEST(!is_frozen);
    send_at_once(1);
    BOOST_TEST(is_frozen);
}

BOOST_AUTO_TEST_CASE(lets_the_backlog_of_a_pause_or_an_outage_drain) {
    for (const bool is_pause : {true, false}) {
        WatchedSender sender;
        sender.send_at_once(4 + 1);
        sender.sidecar->commands.set_paused(is_pause);
        sender.send_slowly(30, is_pause);
        BOOST_TEST(sender.work(QueueAction::list).size() == 31U);
        sender.sidecar->commands.set_paused(false);
        // By the restart, all mail of the stall itself has left, and the newer mail behind it is still a long backlog.
        sender.send_slowly(17, true);
        sender.restart_sidecar();
        BOOST_TEST(sender.work(QueueAction::list).size() > 5U);
        sender.send_slowly(20, true);
        BOOST_TEST(sender.states().empty());
        BOOST_TEST(!sender.is_frozen);

        sender.after(1min);
        sender.send_at_once(4 + 5);
        BOOST_TEST(sender.is_frozen);
    }
}

BOOST_FIXTURE_TEST_CASE(freezes_a_stalled_backlog_that_the_limit_would_have_held_anyway, WatchedSender) {
    send_at_once(4 + 1);
    send_slowly(4, false);
    send_at_once(4);
    BOOST_TEST(!is_frozen);
    send_at_once(10);
    BOOST_TEST(is_frozen);
}

BOOST_AUTO_TEST_SUITE_END()

}  // namespace mailweir::test
