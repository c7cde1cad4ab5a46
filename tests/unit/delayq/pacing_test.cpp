#include "tests/unit/support/queue_fixture.hpp"

namespace mailweir::test {
BOOST_FIXTURE_TEST_SUITE(pacing, QueueFixture, *boost::unit_test::label("schedule"))

constexpr const char* al = "al@example.org";
constexpr const char* bo = "bo@example.org";

std::string paced(std::string_view name, const std::string& keys) {
    return rule(name, "action = 'quarantine'; period = '1m';" + keys);
}

BOOST_AUTO_TEST_CASE(a_backlog_leaves_at_the_limit_oldest_first_each_charged_once) {
    start(paced("r", "per = 'sender'; count = 6"));
    for (int i = 1; i <= 18; ++i) submit(std::to_string(i), mail(al));
    BOOST_TEST(after(59s) == "1 2 3 4 5 6");
    BOOST_TEST(after(1s) == "7 8 9 10 11 12");
    BOOST_TEST(used("r", "sender:al@example.org").count == 6U);
    BOOST_TEST(after(60s - 1us).empty());
    BOOST_TEST(after(1us) == "13 14 15 16 17 18");
    BOOST_TEST(std::filesystem::is_empty(state.spool() / "queue"));
}

BOOST_AUTO_TEST_CASE(new_mail_does_not_overtake_and_passes_again_once_the_backlog_has_drained) {
    start(paced("r", "per = 'sender'; size = 3000"));
    submit("a", mail(al));
    submit("large", mail(al, people(1), 2500));
    BOOST_TEST(after(45s) == "a");
    submit("small", mail(al, people(1), 10));
    BOOST_TEST(after(0s).empty());
    BOOST_TEST(after(15s) == "large small");
    BOOST_TEST(submit("next", mail(al, people(1), 10)).empty());
}

BOOST_AUTO_TEST_CASE(many_recipients_leave_in_parts_and_cost_one_message) {
    start(paced("r", "per = 'sender'; recipients = 4") +
          rule("n", "action = 'quarantine'; per = 'sender'; period = '1h'; count = 1"));
    submit("a", mail(al, people(10)));
    BOOST_TEST(after(0s) == "a*4");
    BOOST_TEST(after(1min) == "a*4");
    BOOST_TEST(after(1min) == "a*2");
    BOOST_TEST((used("n", "sender:al@example.org") == Amounts{1, 10, 1000, 10000}));
}

BOOST_AUTO_TEST_CASE(mail_that_another_key_blocks_steps_aside_and_keeps_its_age) {
    start(paced("user", "per = 'sender'; count = 1") + rule("slow",
                                                            "action = 'quarantine'; per = 'global'; period = '150s'; "
                                                            "count = 1; when = { recipient = ['@slow.example'] }"));
    submit("first", mail(al));
    submit("al-slow", mail(al, {"r@slow.example"}));
    submit("al-fast", mail(al));
    submit("bo-slow", mail(bo, {"r@slow.example"}));
    submit("cy-slow", mail("cy@example.org", {"r@slow.example"}));
    BOOST_TEST(after(0s) == "first bo-slow");
    BOOST_TEST(after(60s) == "al-fast");
    BOOST_TEST(after(90s) == "al-slow");
    BOOST_TEST(after(150s) == "cy-slow");
}

BOOST_AUTO_TEST_CASE(one_keys_backlog_does_not_delay_anothers) {
    start(paced("user", "per = 'sender'; count = 1") + paced("all", "per = 'global'; count = 3"));
    for (int i = 0; i < 9; ++i) submit("al", mail(al));
    BOOST_TEST(after(1s) == "al");
    BOOST_TEST(submit("bo", mail(bo)).empty());
}

BOOST_AUTO_TEST_CASE(a_release_costs_no_more_for_a_backlog_that_two_keys_block_in_turn) {
    start(paced("user", "per = 'sender'; count = 1") +
          rule("all", "action = 'quarantine'; per = 'global'; period = '140s'; count = 2"));
    for (int i = 0; i < 200; ++i) submit("m", mail(al));
    for (int i = 0; i < 30; ++i) after(10s);
    milter.asks = 0;
    int released = 0;
    for (int i = 0; i < 140; ++i) released += after(10s).empty() ? 0 : 1;
    BOOST_TEST(released == 20);
    BOOST_TEST(milter.asks <= 4 * released);
}

BOOST_AUTO_TEST_CASE(a_key_has_one_delivery_at_a_time_while_other_keys_go_on) {
    start(paced("r", "per = 'sender'; count = 2"));
    for (const char* label : {"-", "-", "a1", "a2"}) submit(label, mail(al));
    for (const char* label : {"-", "-", "b1"}) submit(label, mail(bo));
    now += 1min;
    BOOST_TEST(next_delivery()->entry.envelope.queue_id == "a1");
    BOOST_TEST(next_delivery()->entry.envelope.queue_id == "b1");
    BOOST_TEST(!next_delivery());
}

BOOST_AUTO_TEST_CASE(no_room_is_taken_before_a_connection_is_ready) {
    start(paced("r", "per = 'sender'; count = 1"));
    submit("a", mail(al));
    submit("b", mail(al));
    tend();
    now += 1min;
    sidecar->relay.checks = 1;
    tend();
    BOOST_TEST(sidecar->relay.needs_connection);
    BOOST_TEST(used("r", "sender:al@example.org").count == 0U);
}

BOOST_AUTO_TEST_CASE(a_fixed_hold_and_a_pace_must_both_be_met) {
    start(rule("wait", "always = true; action = 'quarantine'; hold = '10m'") + paced("r", "per = 'sender'; count = 2"));
    for (const char* label : {"a", "b", "c"}) submit(label, mail(al));
    BOOST_TEST(after(9min).empty());
    BOOST_TEST(states() == "a=delayed b=delayed c=delayed");
    BOOST_TEST(after(1min) == "a b");
    BOOST_TEST(states() == "c=paced");
    BOOST_TEST(after(1min) == "c");
}

BOOST_AUTO_TEST_CASE(a_fixed_hold_lets_mail_out_past_the_limit_and_counts_it) {
    start(rule("r", "action = 'quarantine'; per = 'sender'; period = '1h'; count = 1; hold = '1m'"));
    for (const char* label : {"a", "b", "c"}) submit(label, mail(al));
    BOOST_TEST(after(0s) == "a");
    BOOST_TEST(after(1min) == "b c");
    BOOST_TEST(used("r", "sender:al@example.org").count == 3U);
}

BOOST_AUTO_TEST_CASE(a_hold_of_ten_years_lasts_ten_years_and_outlives_the_lifetime) {
    start(rule("r", "always = true; action = 'quarantine'; hold = '3650d'"));
    submit("a", mail(al));
    BOOST_TEST(after(std::chrono::days(3649)).empty());
    BOOST_TEST(after(std::chrono::days(1)) == "a");
}

BOOST_AUTO_TEST_CASE(a_manual_limit_stops_a_backlog_that_a_pace_is_letting_out) {
    start(paced("r", "per = 'sender'; count = 1") +
          rule("day", "action = 'quarantine'; per = 'sender'; period = '1d'; count = 2; hold = 'manual'"));
    for (const char* label : {"a", "b", "c"}) submit(label, mail(al));
    BOOST_TEST(after(1min) == "a b");
    BOOST_TEST(after(1min).empty());
    BOOST_TEST(states() == "c=manual");
}

BOOST_AUTO_TEST_CASE(a_backlog_follows_a_raised_limit_at_once) {
    start(paced("r", "per = 'sender'; count = 1"));
    for (const char* label : {"a", "b", "c", "d"}) submit(label, mail(al));
    BOOST_TEST(after(0s) == "a");
    start(paced("r", "per = 'sender'; count = 3"));
    BOOST_TEST(after(0s) == "b c");
}

BOOST_AUTO_TEST_CASE(mail_becomes_manual_when_its_rule_or_relay_is_gone_or_it_cannot_fit) {
    const std::string relays = "relay = [{ name = 'main' }, { name = 'other' }]\n";
    const auto limit = [](const char* name, const std::string& keys) {
        return paced(name, fmt::format("per = 'sender'; count = 1; when = {{ sender = ['{}@*'] }}; {}", name, keys));
    };
    start(relays + limit("gone", "") + limit("small", "") + limit("far", "relay = 'other'") + limit("same", ""));
    for (const std::string name : {"gone", "small", "far", "same", "gone", "small", "far", "same"})
        submit(name, mail(name + "@example.org"));
    after(0s);
    start(limit("small", "size = 10") + limit("far", "") + limit("same", ""));
    BOOST_TEST(states() == "gone=manual small=manual far=manual same=paced");
    BOOST_TEST(sidecar->queue().events().stranded.load() == 3U);
    work(QueueAction::release, {.rule = "far"});
    BOOST_TEST(after(0s) == "far");
}

BOOST_AUTO_TEST_CASE(a_change_lets_a_backlog_go_only_if_it_is_a_raise_or_leaves_it_a_limit) {
    const auto outcome_of = [](const std::string& changed) {
        QueueFixture site;
        site.start(paced("r", "per = 'sender'; count = 1"));
        for (const char* label : {"a", "b", "c"}) site.submit(label, mail(al));
        site.after(0s);
        site.start(changed);
        const std::string left = site.after(0s);
        return left + '|' + site.states();
    };
    const std::string exempting = paced("r", "per = 'sender'; count = 1; exempt = { sender = ['al@*'] }");
    BOOST_TEST(outcome_of(exempting) == "|b=manual c=manual");
    BOOST_TEST(outcome_of(paced("r", "per = 'user'; count = 1")) == "|b=manual c=manual");
    BOOST_TEST(outcome_of(paced("r", "per = 'sender'; count = 1; when = { recipient = [] }")) == "|b=manual c=manual");
    BOOST_TEST(outcome_of(exempting + paced("other", "per = 'sender'; count = 1")) == "b|c=paced");
    BOOST_TEST(outcome_of(paced("r", "per = 'sender'; count = 'unlimited'")) == "b c|");
    BOOST_TEST(outcome_of(paced("r", "per = 'sender'; count = 1; override = { 'al@*' = 'unlimited' }")) == "b c|");
}

BOOST_AUTO_TEST_CASE(a_reload_strands_all_mail_of_the_one_sender_that_it_exempts_from_a_shared_key) {
    start(paced("r", "per = 'global'; count = 1"));
    for (const char* label : {"a", "b", "c"}) {
        submit(label, mail(al));
        submit(std::string(2, *label), mail("bo@example.org"));
    }
    after(0s);
    start(paced("r", "per = 'global'; count = 1; exempt = { sender = ['nobody@*'] }"));
    BOOST_TEST(states() == "aa=paced b=paced bb=paced c=paced cc=paced");
    start(paced("r", "per = 'global'; count = 1; exempt = { sender = ['bo@*'] }"));
    BOOST_TEST(states() == "aa=manual b=paced bb=manual c=paced cc=manual");
}

BOOST_AUTO_TEST_CASE(the_first_relay_carries_its_full_share_while_a_rule_diverts_the_rest) {
    start(
        "relay = [{ name = 'main' }, { name = 'bulk' }]\n" +
        rule("overflow", "action = 'quarantine'; per = 'sender'; period = '5s'; count = 3; hold = 0; relay = 'bulk'") +
        rule("all", "action = 'quarantine'; per = 'global'; period = '1h'; count = 1000"));
    std::size_t by_first_relay = 0;
    for (int i = 0; i < 80; ++i) {
        submit("-", mail(al));
        by_first_relay += passed_on.size();
        after(0s, "bulk");
        now += 250ms;
    }
    BOOST_TEST(by_first_relay == 12U);
    BOOST_TEST(used("all", "global").count == 80U);
}

BOOST_AUTO_TEST_CASE(while_the_milter_is_down_paced_mail_waits_and_the_rest_is_counted_later) {
    start(paced("r", "per = 'sender'; count = 1; when = { sender = ['al@*'] }") +
          rule("f",
               "action = 'quarantine'; per = 'sender'; period = '1h'; count = 1; hold = '1m'; when = { sender = "
               "['bo@*'] }"));
    for (const char* sender : {al, al, bo, bo}) submit(std::string(sender, 2), mail(sender));
    after(0s);
    milter.down = true;
    BOOST_TEST(after(1min) == "bo");
    milter.down = false;
    BOOST_TEST(after(0s) == "al");
    BOOST_TEST(used("f", "sender:bo@example.org").count == 2U);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
