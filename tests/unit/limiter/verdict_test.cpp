#include "tests/unit/support/limiter_fixture.hpp"

namespace mailweir::test {
BOOST_FIXTURE_TEST_SUITE(the_verdict, LimiterFixture)

constexpr const char* al = "al@example.org";
constexpr const char* al_key = "sender:al@example.org";

BOOST_AUTO_TEST_CASE(a_round_minute_brings_no_fresh_allowance) {
    configure(rule("r", "per = 'sender'; period = '1m'; count = 5"));
    now += 59s;
    BOOST_TEST(passing(5, mail(al)) == 5);
    now += 2s;
    BOOST_TEST(passing(5, mail(al)) == 0);
}

BOOST_AUTO_TEST_CASE(a_whole_days_allowance_is_back_after_a_day) {
    configure(rule("r", "per = 'sender'; period = '1d'; count = 15000"));
    BOOST_TEST(passing(15001, mail(al)) == 15000);
    now += 24h - 1us;
    BOOST_TEST(send(mail(al)) == "451");
    now += 1us;
    BOOST_TEST(passing(15001, mail(al)) == 15000);
}

BOOST_AUTO_TEST_CASE(a_short_and_a_long_limit_each_stop_mail_on_their_own) {
    configure(rule("minute", "per = 'sender'; period = '1m'; count = 30") +
              rule("hour", "per = 'sender'; period = '1h'; count = 200"));
    std::vector<int> passed;
    for (; passed.size() < 8; now += 1min) passed.push_back(passing(40, mail(al)));
    BOOST_TEST(spaced(passed) == "30 30 30 30 30 30 20 0");
}

BOOST_AUTO_TEST_CASE(a_changed_limit_keeps_its_counters) {
    configure(rule("r", "per = 'sender'; period = '1h'; count = 10"));
    BOOST_TEST(passing(8, mail(al)) == 8);
    configure(rule("r", "per = 'sender'; period = '1h'; count = 12"));
    BOOST_TEST(passing(9, mail(al)) == 4);
}

BOOST_AUTO_TEST_CASE(refused_mail_costs_nothing_under_any_rule) {
    configure(rule("r", "per = 'sender'; period = '1h'; count = 2; size = '100k'") +
              rule("all", "per = 'global'; period = '1h'; count = 9"));
    const auto of_size = [](Bytes kibibytes) { return mail(al, people(1), kibibytes * 1024); };
    BOOST_TEST(send_each({of_size(50), of_size(51), of_size(1), of_size(1)}) == "pass 451 pass 451");
    BOOST_TEST(used("all", "global").count == 2U);
}

BOOST_AUTO_TEST_CASE(one_message_to_many_costs_one_message_and_its_unexempt_recipients) {
    configure(rule("r", "per = 'sender'; period = '1h'; count = 9; exempt = { recipient = ['@example.org'] }"));
    Texts recipients = people(16);
    recipients.emplace_back("colleague@example.org");
    BOOST_TEST(send(mail(al, recipients)) == "pass");
    BOOST_TEST(send(mail(al, {"colleague@example.org"})) == "pass");
    BOOST_TEST((used("r", al_key) == Amounts{1, 16, 1000, 16000}));
}

BOOST_AUTO_TEST_CASE(each_recipient_key_pays_for_its_own_recipients) {
    configure(rule("r", "per = 'recipient_domain'; period = '1h'; count = 9"));
    send(mail(al, {"a@x.example", "b@y.example", "c@x.example"}));
    BOOST_TEST((used("r", "recipient_domain:x.example") == Amounts{1, 2, 1000, 2000}));
    BOOST_TEST((used("r", "recipient_domain:y.example") == Amounts{1, 1, 1000, 1000}));
}

BOOST_AUTO_TEST_CASE(bytes_times_recipients_does_not_overflow) {
    configure(rule("r", "per = 'sender'; period = '1h'; total_size = '1G'"));
    BOOST_TEST(send(mail(al, people(450), Bytes{10} << 20U)) == "451");
}

BOOST_AUTO_TEST_CASE(a_refusal_names_the_rule_the_limit_and_the_wait) {
    configure(rule("hourly", "per = 'sender'; period = '1h'; count = 1"));
    send(mail(al));
    now += 15min;
    const Refusal refusal = verdict_on(mail(al)).refusal.value_or(Refusal());
    BOOST_TEST(refusal.status == "4.7.1");
    BOOST_TEST(refusal.text == "Rate limit hourly allows 1 message per 1h; there will be room in 45m");
}

BOOST_AUTO_TEST_CASE(a_late_refusal_for_one_recipient_stops_the_message_and_names_that_recipient) {
    configure(rule("r", "per = 'recipient'; period = '1h'; size = 1500; reply = 'Full'"));
    send(mail(al, {"b@x.example"}));
    BOOST_TEST(verdict_on(mail(al, {"a@x.example", "b@x.example", "c@x.example"})).refusal.value_or(Refusal()).text ==
               "<b@x.example>: Full");
    BOOST_TEST(used("r", "recipient:a@x.example").count == 0U);
}

BOOST_AUTO_TEST_CASE(the_strictest_result_wins) {
    const std::string hold = rule("hold", "always = true; action = 'quarantine'; hold = 'manual'");
    const std::string later = rule("later", "always = true");
    const std::string never = rule("never", "per = 'sender'; period = 60; size = 1; action = 'reject'");
    configure(hold + later + never);
    BOOST_TEST(send(mail(al)) == "550");
    configure(hold + later);
    BOOST_TEST(send(mail(al)) == "451");
    configure(hold);
    BOOST_TEST(send(mail(al)) == "held:1");
}

BOOST_AUTO_TEST_CASE(mail_that_can_never_fit_is_not_told_to_wait) {
    for (const auto& [keys, result] : {std::pair{"action = 'tempfail'", "552"},
                                       {"action = 'quarantine'", "552"},
                                       {"action = 'reject'", "550"},
                                       {"action = 'quarantine'; hold = '1h'", "held:1"},
                                       {"action = 'quarantine'; hold = 'manual'", "held:1"},
                                       {"dry_run = true", "pass"}}) {
        for (const char* metric : {"size", "total_size"}) {
            configure(rule("r", fmt::format("per = 'sender'; period = '1h'; {} = 999; {}", metric, keys)));
            BOOST_TEST(send(mail(al)) == result);
        }
    }
}

BOOST_AUTO_TEST_CASE(held_mail_is_counted_at_the_door_and_not_yet_in_the_outflow) {
    configure(rule("door", "per = 'sender'; period = '1h'; count = 3") +
              rule("pace", "per = 'sender'; period = '1h'; count = 1; action = 'quarantine'") +
              rule("wide", "per = 'global'; period = '1h'; count = 99; action = 'quarantine'"));
    BOOST_TEST(send_each(std::vector(4, mail(al))) == "pass held:1 held:1 451");
    BOOST_TEST(used("door", al_key).count == 3U);
    BOOST_TEST(used("wide", "global").count == 1U);
}

BOOST_AUTO_TEST_CASE(one_recipient_over_its_limit_is_held_alone) {
    configure(rule("r", "per = 'recipient'; period = '1h'; count = 1; action = 'quarantine'"));
    send(mail(al, {"b@x.example"}));
    BOOST_TEST(spaced(verdict_on(mail(al, {"a@x.example", "b@x.example", "c@x.example"})).all_held()) == "1");
}

BOOST_AUTO_TEST_CASE(a_verdict_that_is_taken_back_leaves_no_charge_and_no_line) {
    configure(rule("door", "per = 'sender'; period = '1h'; count = 1") +
              rule("pace", "per = 'sender'; period = '1h'; recipients = 3; action = 'quarantine'"));
    const Verdict verdict = verdict_on(mail(al, people(5)));
    BOOST_TEST(verdict.all_held().size() == 2U);
    take_back(verdict, store);
    BOOST_TEST(send(mail(al, people(3))) == "pass");
}

BOOST_AUTO_TEST_CASE(a_dry_run_stops_nothing_and_counts_what_it_would_have_let_pass) {
    for (const std::string action : {"tempfail", "quarantine"}) {
        configure(
            rule(action, "per = 'sender'; period = '1h'; recipients = 5; dry_run = true; action = '" + action + "'"));
        BOOST_TEST(verdict_on(mail(al, people(3))).dry_runs.empty());
        const Verdict verdict = verdict_on(mail(al, people(3)));
        BOOST_TEST((!verdict.refusal && verdict.held.empty()));
        BOOST_TEST(verdict.dry_runs.size() == 1U);
        BOOST_TEST(passing(3, mail(al)) == 3);
        BOOST_TEST((used(action, al_key) == Amounts{2, 5, 2000, 5000}));
    }
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
