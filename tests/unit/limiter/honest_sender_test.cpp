// Internal recipients, calls for help, and what a dry run tallies.
#include "limiter/decision/dry_run.hpp"
#include "limiter/decision/judge.hpp"
#include "limiter/decision/usage.hpp"
#include "tests/unit/support/limiter_fixture.hpp"

namespace mailweir::test {
BOOST_FIXTURE_TEST_SUITE(honest_sender, LimiterFixture)

Message of_al(const Texts& recipients) {
    return {.sender = "al@forged.example", .recipients = recipients, .user = "al@example.org", .size = 1000};
}

BOOST_AUTO_TEST_CASE(has_colleagues_in_the_logins_domain_and_in_the_sites_own) {
    configure("addresses = { own_domains = ['Example.COM', '.branch.example'] }\n" +
              rule("r", "always = true; action = 'reject'; when = { internal = false }"));
    for (const char* colleague : {"bo@EXAMPLE.org", "bo+x@example.com", "bo@a.branch.example", "postmaster"})
        BOOST_TEST(send(of_al({colleague})) == "pass", colleague);
    for (const char* outsider : {"bo@forged.example", "bo@sub.example.org", "bo@notexample.org", "bo@branch.example",
                                 "bo%victim.example@example.org", "victim.example!bo@example.com"})
        BOOST_TEST(send(of_al({outsider})) == "550", outsider);
}

struct WaitingLogin : LimiterFixture {
    WaitingLogin() {
        configure("notify = { to = ['postmaster', 'Help@example.net'] }\n" +
                  rule("r", "per = 'user'; period = '1d'; recipients = 1; action = 'quarantine'"));
        held({"first@example.net"});
    }

    std::string held(const Texts& recipients) {
        return spaced(judge(rules, of_al(recipients), store, now).verdict.all_held());
    }
};

BOOST_FIXTURE_TEST_CASE(can_ask_for_help_a_few_times_an_hour, WaitingLogin) {
    BOOST_TEST(held({"x@example.net", "help@example.net", "y@example.net"}) == "0 2");
    BOOST_TEST(held({"postmaster@victim.example"}) == "0");
    rules.directives->order({.counter = {"", "user:al@example.org"}, .in_force = true}, now);
    for (int call = 2; call <= 5; ++call) BOOST_TEST(held({"postmaster@example.org"}).empty());
    BOOST_TEST(held({"help@example.net"}) == "0");
    now += 61min;
    BOOST_TEST(held({"help@example.net"}).empty());
    BOOST_TEST(used("r", "user:al@example.org").recipients == 1U);
}

BOOST_FIXTURE_TEST_CASE(loses_no_call_for_help_to_mail_that_is_taken_back, WaitingLogin) {
    for (int call = 0; call < 9; ++call)
        take_back(judge(rules, of_al({"help@example.net"}), store, now).verdict, store);
    BOOST_TEST(held({"help@example.net"}).empty());
}

BOOST_AUTO_TEST_CASE(is_logged_once_a_period_by_a_dry_run_that_counts_all_it_would_stop) {
    configure(rule("r",
                   "per = 'user'; period = '1h'; recipients = 3; action = 'quarantine'; dry_run = true; "
                   "freeze_backlog = { recipients = 4 }"));
    const auto findings = [&] {
        const Message message = of_al({"x@example.net", "y@example.net"});
        Verdict verdict = verdict_on(message);
        const bool would_freeze = !tally_dry_runs(rules, message, verdict, store).empty();
        if (verdict.dry_runs.empty()) return std::string("-");
        return fmt::format("{}{}{}", verdict.dry_runs[0].recipients.size(), verdict.dry_runs[0].is_news ? "!" : "",
                           would_freeze ? "F" : "");
    };
    BOOST_TEST(spaced(Texts{findings(), findings(), findings(), findings(), findings()}) == "- 1! 2 2F 2");
    const Usage row = usage_of(rules, store, std::array{CounterId{"r", "user:al@example.org"}}).at(0);
    BOOST_TEST(row.dry_run.value_or(Amounts()).recipients == 7U);
    now += 2h;
    BOOST_TEST(spaced(Texts{findings(), findings()}) == "- 1!");
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
