#include "common/base/text.hpp"
#include "delayq/delivery/outgoing.hpp"
#include "delayq/delivery/relay_health.hpp"
#include "delayq/model/report_address.hpp"
#include "tests/unit/support/queue_fixture.hpp"

namespace mailweir::test {
BOOST_FIXTURE_TEST_SUITE(retries_and_returns, QueueFixture, *boost::unit_test::label("schedule"))

std::string divert(const std::string& queue_keys = "") {
    return fmt::format("queue = {{ {} }}\n", queue_keys) +
           rule("now", "always = true; action = 'quarantine'; hold = 0");
}

Message logged_in(Texts recipients) {
    Message message = mail("al@example.org", std::move(recipients));
    message.user = "al@example.org";
    return message;
}

BOOST_AUTO_TEST_CASE(each_recipient_has_its_own_fate_and_retries_back_off) {
    start(divert());
    fates = {{"r1@example.net", Fate::deferred}, {"r2@example.net", Fate::refused}, {"r3@example.net", Fate::refused}};
    submit("a", logged_in(people(4)));
    BOOST_TEST(after(0s) == "a*1 report:a*2");
    after(5s);
    BOOST_TEST(states() == "a=retrying");
    fates.clear();
    BOOST_TEST(after(10s - 1us).empty());
    BOOST_TEST(after(1us) == "a*1");
    BOOST_TEST(states().empty());
}

BOOST_AUTO_TEST_CASE(however_many_attempts_it_takes_mail_is_charged_once) {
    start(divert() + rule("r", "action = 'quarantine'; per = 'global'; period = '1h'; recipients = 2"));
    fates = {{"r0@example.net", Fate::deferred}, {"r1@example.net", Fate::deferred}};
    submit("a", logged_in(people(2)));
    after(0s);
    BOOST_TEST((used("r", "global") == Amounts()));
    fates.erase("r0@example.net");
    BOOST_TEST(after(1min) == "a*1");
    fates.clear();
    BOOST_TEST(after(1min) == "a*1");
    BOOST_TEST((used("r", "global") == Amounts{1, 2, 1000, 2000}));
}

BOOST_AUTO_TEST_CASE(mail_whose_final_dot_got_no_answer_stays_charged_and_is_sent_again) {
    start(divert() + rule("r", "action = 'quarantine'; per = 'global'; period = '1h'; count = 1"));
    submit("a", logged_in(people(1)));
    finish(next_delivery(), {TransactionResult::End::unanswered, {{}}});
    BOOST_TEST(used("r", "global").count == 1U);
    BOOST_TEST(after(1min) == "a");
    BOOST_TEST(used("r", "global").count == 1U);
}

BOOST_AUTO_TEST_CASE(refused_mail_is_returned_only_to_those_that_return_to_names) {
    fates = {{"r0@example.net", Fate::refused}};
    for (const auto& [policy, reports] :
         {std::pair{"authenticated", "report:user"}, {"all", "report:user report:stranger"}, {"none", ""}}) {
        start(divert(fmt::format("return_to = '{}'", policy)));
        submit("user", logged_in(people(1)));
        submit("stranger", mail("x@example.com", people(1)));
        submit("bounce", mail("", people(1)));
        submit("never", logged_in(people(1)), "NEVER");
        BOOST_TEST(after(0s) == reports);
        BOOST_TEST(has(states(), "bounce=failed never=failed"));
        work(QueueAction::remove);
    }
}

BOOST_AUTO_TEST_CASE(mail_stays_if_its_report_is_refused_too) {
    start(divert());
    fates = {{"r0@example.net", Fate::refused}, {"al@example.org", Fate::refused}};
    submit("a", logged_in(people(1)));
    BOOST_TEST(after(0s).empty());
    BOOST_TEST(states() == "a=failed");
    fates.clear();
    work(QueueAction::release);
    BOOST_TEST(after(0s) == "a");
}

BOOST_AUTO_TEST_CASE(only_time_spent_paced_or_retried_counts_towards_the_lifetime) {
    start("queue.lifetime = '1h'\n" + rule("wait", "always = true; action = 'quarantine'; hold = '1d'") +
          rule("r", "action = 'quarantine'; per = 'global'; period = '300d'; count = 1"));
    submit("a", logged_in(people(1)));
    submit("b", logged_in(people(1)));
    BOOST_TEST(after(24h) == "a");
    BOOST_TEST(after(59min).empty());
    sidecar->commands.set_paused(true);
    BOOST_TEST(after(240h).empty());
    sidecar->commands.set_paused(false);
    BOOST_TEST(after(59s).empty());
    BOOST_TEST(after(1s) == "report:b");
}

BOOST_AUTO_TEST_CASE(a_report_has_the_headers_and_not_the_body_and_is_ascii) {
    start(divert());
    fates = {{"jörg@example.net", Fate::refused}};
    submit("café", logged_in({"jörg@example.net"}));
    answer(next_delivery());
    const auto delivery = next_delivery();
    const auto file = std::make_shared<SpoolFile>(sidecar->queue().messages().fetch(delivery->entry).file);
    const Outgoing report = outgoing_for(*delivery, file, false, "mx.example");
    BOOST_TEST(report.sender.empty());
    BOOST_TEST(report.recipients.at(0).mailbox == "al@example.org");
    BOOST_TEST(
        has(report.text, "Final-Recipient: utf-8; j\\x{F6}rg@example.net\r\nAction: failed\r\nStatus: 5.1.1\r\n"));
    BOOST_TEST(has(report.text, "Subject: caf=C3=A9\r\n"));
    BOOST_TEST(!has(report.text, "body"));
    BOOST_TEST(is_ascii(report.text));
}

BOOST_AUTO_TEST_CASE(a_relay_is_stopped_at_once_if_it_is_down_but_not_for_one_message) {
    RelayHealth health;
    health.failed_to_deliver("451", now);
    health.failed_to_deliver("451", now);
    BOOST_TEST((health.next_try() < now));
    health.failed_to_deliver("451", now);
    BOOST_TEST((health.next_try() == now + 1s));
    health.answered(now);
    for (int i = 0; i < 99; ++i) health.failed_to_connect("refused", now);
    BOOST_TEST((health.next_try() == now + 30s));
}

BOOST_AUTO_TEST_CASE(a_relay_that_keeps_hanging_up_is_left_alone_ever_longer) {
    RelayHealth health;
    for (const Duration wait : {1s, 2s, 4s}) {
        health.hung_up(5, now);
        BOOST_TEST((health.next_try() == now + wait));
        now += wait;
    }
    BOOST_TEST(health.may_reuse_after(4, now));
    BOOST_TEST(!health.may_reuse_after(5, now));
}

BOOST_AUTO_TEST_CASE(mail_that_cannot_be_fetched_keeps_its_place_for_a_minute_and_then_steps_aside) {
    start(divert());
    const auto fail_to_fetch = [&](const std::shared_ptr<const Delivery>& delivery) {
        BOOST_TEST_REQUIRE(delivery->entry.envelope.queue_id == "a");
        sidecar->dispatcher.finish(delivery, {{.recipients = {{}}, .trouble = "503"}, true}, now);
    };
    submit("a", logged_in(people(1)));
    submit("b", logged_in(people(1)));
    for (int tries = 0; tries < 6; ++tries) {
        fail_to_fetch(next_delivery());
        BOOST_TEST(!next_delivery());
        now += 30s;
    }
    fail_to_fetch(next_delivery());
    BOOST_TEST(after(0s) == "b");
    BOOST_TEST(after(5s) == "a");
}

BOOST_AUTO_TEST_CASE(a_charge_whose_answer_is_lost_is_made_once) {
    start(divert() + rule("r", "action = 'quarantine'; per = 'global'; period = '1h'; count = 9"));
    for (const bool is_read_late : {false, true}) {
        submit("a", logged_in(people(1)));
        tend();
        milter.slow = true;
        sidecar->relay.connections = 1;
        sidecar->engine.step(sidecar->relay, now);
        const auto lost = milter.time_out();
        BOOST_TEST_REQUIRE(lost.back().name == AskReleases::name);
        milter.slow = false;
        if (!is_read_late) milter.carry_out(lost.back());
        BOOST_TEST(after(5s) == "a");
        if (is_read_late) milter.carry_out(lost.back());
    }
    BOOST_TEST(used("r", "global").count == 2U);
}

BOOST_AUTO_TEST_CASE(a_report_goes_to_no_address_that_the_login_could_have_forged) {
    const auto address = [](const char* login, const char* sender) {
        return report_address({.message = {.sender = sender, .user = login}, .mta_name = "mx.example.org"}, {});
    };
    for (const char* own : {"Al@example.org", "al+news@example.org"})
        for (const char* login : {"al@example.org", "al"}) BOOST_TEST(address(login, own) == own);
    for (const char* forged :
         {"al@example.com", "alice@example.org", "al+x%example.com@example.org", "al+x!y@example.org",
          "\"al+x@example.com\"@example.org", "SRS0=abcd=TT=example.org=al@example.com"}) {
        BOOST_TEST(address("al@example.org", forged) == "al@example.org");
        BOOST_TEST(address("al", forged).empty());
    }
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
