// The promises of fairness that involve several keys, or commands that come during a backlog.
#include "tests/unit/support/queue_fixture.hpp"

namespace mailweir::test {
BOOST_FIXTURE_TEST_SUITE(fairness, QueueFixture, *boost::unit_test::label("schedule"))

Message from(const std::string& login, Texts recipients = {"to@example.net"}) {
    Message message = mail(login + "@example.org", std::move(recipients));
    message.user = login;
    return message;
}

std::string pace(std::string_view per, int count, std::chrono::seconds period, std::string_view more = "") {
    return rule(per, fmt::format("action = 'quarantine'; per = '{}'; count = {}; period = '{}s'; {}", per, count,
                                 period.count(), more));
}

// Returns how many seconds a message waits for a login and a domain that both have a steady backlog of newer mail.
int wait_for_two_keys(int login_period, int domain_period, int offset) {
    QueueFixture site;
    site.start(pace("user", 1, login_period * 1s, "when = { user = ['al'] }") +
               pace("recipient_domain", 1, domain_period * 1s, "when = { recipient = ['@slow.example'] }"));
    site.submit("-", from("al"));
    site.after(offset * 1s);
    site.submit("-", from("bo", {"to@slow.example"}));
    site.submit("both", from("al", {"to@slow.example"}));
    for (int second = 0; second < 100; ++second) {
        if (second % login_period == 0) site.submit("-", from("al"));
        if (second % domain_period == 0) site.submit("-", from("bo", {"to@slow.example"}));
        if (site.after(1s).find("both") != std::string::npos) return second + 1;
    }
    return 100;
}

BOOST_AUTO_TEST_CASE(mail_for_two_keys_with_backlogs_leaves_within_their_two_periods) {
    for (const int login_period : {2, 3, 4, 10})
        for (const int domain_period : {2, 4, 7})
            for (int offset = 0; offset < std::min(login_period, 3); ++offset)
                BOOST_TEST(wait_for_two_keys(login_period, domain_period, offset) <= login_period + domain_period,
                           "periods " << login_period << " and " << domain_period << ", offset " << offset);
}

BOOST_AUTO_TEST_CASE(a_message_on_its_way_to_one_domain_keeps_its_place_for_another) {
    start(pace("recipient_domain", 1, 60s) + pace("user", 2, 10s));
    submit("-", from("al", {"to@a.example"}));
    after(5s);
    submit("-", from("al", {"to@b.example"}));
    submit("both", from("al", {"to@a.example", "to@b.example"}));
    after(20s);
    submit("later", from("al", {"to@b.example"}));  // which the login's limit does not hold, so its lane is another
    after(0s);
    now += 37s;
    const auto to_first_domain = next_delivery();
    BOOST_TEST_REQUIRE(to_first_domain);
    now += 7s;
    BOOST_TEST(!next_delivery());
    answer(to_first_domain);
    BOOST_TEST(after(0s) == "both*1 both*1");
}

BOOST_AUTO_TEST_CASE(senders_share_a_keys_connections_and_each_keeps_its_order) {
    const auto first_round = [](const std::string& relay_keys) {
        QueueFixture site;
        site.start("relay = [{ " + relay_keys + " }]\n" + pace("global", 6, 60s));
        for (int i = 0; i < 6; ++i) site.submit("-", from("zed"));
        for (const std::string label : {"al1", "al2", "bo1", "bo2", "cy1", "di1"})
            site.submit(label, from(label.substr(0, 2)));
        site.now += 1min;
        Texts labels;
        while (const auto delivery = site.next_delivery()) labels.push_back(delivery->entry.envelope.queue_id);
        return spaced(labels);
    };
    BOOST_TEST(first_round("") == "al1 bo1 cy1 di1");
    BOOST_TEST(first_round("connections_per_key = 2") == "al1 bo1");
    BOOST_TEST(first_round("connections_per_key = 1") == "al1");
}

BOOST_AUTO_TEST_CASE(a_shared_keys_backlog_drains_through_a_slow_relay_while_new_mail_comes) {
    start(pace("global", 100, 1s));
    int submitted = 0;
    const auto submit_next = [&] { submit("-", from(fmt::format("u{}", submitted++ % 10))); };
    while (submitted < 140) submit_next();
    // The relay takes a tenth of a second for a message, and twenty new ones come in a second.
    for (int tenth = 0; tenth < 50; ++tenth) {
        std::vector<std::shared_ptr<const Delivery>> under_way;
        while (const auto delivery = next_delivery()) under_way.push_back(delivery);
        BOOST_TEST(under_way.size() <= settings.relays.front().connections);
        now += 100ms;
        for (const auto& delivery : under_way) answer(delivery);
        submit_next();
        submit_next();
    }
    BOOST_TEST(sent.size() >= 238U, "only the newest two may still wait");
}

BOOST_AUTO_TEST_CASE(one_sender_uses_several_connections_if_its_order_need_not_be_kept) {
    start("relay = [{ keep_order = false }]\n" + rule("wait", "always = true; action = 'quarantine'; hold = 0"));
    for (int i = 0; i < 100; ++i) submit("a", from("al"));
    int under_way = 0;
    while (next_delivery()) ++under_way;
    BOOST_TEST(under_way == 4);
}

BOOST_AUTO_TEST_CASE(a_connection_goes_to_mail_that_may_leave_and_not_to_older_mail_that_may_not) {
    start(pace("user", 1, 3600s) +
          rule("wait", "always = true; action = 'quarantine'; hold = 0; when = { user = ['al'] }"));
    for (const char* login : {"bo", "bo", "cy", "cy", "al"}) submit(login, from(login));
    tend();
    sidecar->relay.connections = 1;
    sidecar->relay.checks = 2;
    sidecar->engine.step(sidecar->relay, now);
    sidecar->relay.start_deliveries(now);
    BOOST_TEST_REQUIRE(sidecar->relay.started.size() == 1U);
    BOOST_TEST(sidecar->relay.started.front()->entry.envelope.queue_id == "al");
}

BOOST_AUTO_TEST_CASE(a_thaw_is_done_in_one_step_whatever_else_is_being_rescanned) {
    start(rule("wait", "always = true; action = 'quarantine'; hold = '1h'"));
    for (int i = 0; i < 700; ++i) submit("-", from("bulk"));
    for (int i = 0; i < 3; ++i) submit("-", from("al"));
    set_frozen("user:al", true);
    tend();
    const auto frozen = [&] { return sidecar->queue().schedule().totals()[MailState::frozen].messages; };
    BOOST_TEST(frozen() == 3U);
    restart_sidecar();
    set_frozen("user:al", false);
    set_frozen("user:other", true);
    sidecar->engine.step(sidecar->relay, now);
    BOOST_TEST(frozen() == 0U);
}

BOOST_AUTO_TEST_CASE(a_freeze_of_much_mail_comes_to_its_end_while_it_is_repeated) {
    start(rule("wait", "always = true; action = 'quarantine'; hold = '1h'"));
    for (int i = 0; i < 900; ++i) submit("-", from("bulk"));
    tend();
    for (int step = 0; step < 5; ++step) {
        set_frozen("user:bulk", true);
        sidecar->engine.step(sidecar->relay, now);
    }
    BOOST_TEST(sidecar->queue().schedule().totals()[MailState::frozen].messages == 900U);
}

BOOST_AUTO_TEST_CASE(the_later_of_a_release_and_a_freeze_wins) {
    start(pace("user", 1, 3600s));
    for (const char* label : {"a", "b", "c", "d"}) submit(label, from("al"));
    work(QueueAction::release);
    answer(next_delivery());
    set_frozen("user:al", true);
    BOOST_TEST(after(0s) == "a b");
    BOOST_TEST(states() == "c=frozen d=frozen");
    work(QueueAction::release, {.ids = {work(QueueAction::list).back().id}});
    BOOST_TEST(after(0s) == "d");
    set_frozen("user:al", false);
    BOOST_TEST(after(0s).empty());
    BOOST_TEST(states() == "c=paced");
}

BOOST_AUTO_TEST_CASE(a_command_reads_only_the_mail_that_its_selector_can_mean) {
    start(pace("user", 1, 3600s) +
          rule("wait", "always = true; action = 'quarantine'; hold = '1h'; when = { user = ['al'] }"));
    for (int i = 0; i < 300; ++i) submit("-", from("bulk"));
    for (const char* label : {"a", "b", "c"}) submit(label, from("al"));
    after(1h);
    // One page has 200 entries.
    for (const Selection& selection :
         {Selection{.key = "AL"}, {.key = "user:al"}, {.sender = "Al+x@example.org"}, {.rule = "wait"}})
        BOOST_TEST(work(QueueAction::list, selection).size() == 2U);
}

BOOST_AUTO_TEST_CASE(a_message_for_many_domains_takes_one_request_and_one_delivery) {
    start(pace("recipient_domain", 1, 60s));
    Texts recipients;
    for (int i = 0; i < 150; ++i) recipients.push_back(fmt::format("to@{}.example", i));
    submit("a", from("al", recipients));
    submit("b", from("al", recipients));
    BOOST_TEST(after(0s) == "a*150");
    BOOST_TEST(after(1min) == "b*150");
    BOOST_TEST(milter.asks == 2);
}

BOOST_AUTO_TEST_CASE(mail_that_came_frozen_does_not_pass_its_owners_older_mail_after_the_thaw) {
    start("relay = [{ connections_per_key = 1 }]\n" + pace("user", 100, 10s) + pace("global", 2, 10s));
    for (const std::string label : {"zed", "zed", "bo1", "al1"}) submit(label, from(label.substr(0, 2)));
    for (const char* key : {"user:al", "user:bo"}) set_frozen(key, true);
    submit("al2", from("al"));
    BOOST_TEST(after(1min) == "zed zed");

    for (const char* key : {"user:al", "user:bo"}) set_frozen(key, false);
    const auto first = next_delivery();
    BOOST_TEST_REQUIRE((first && first->entry.envelope.queue_id == "bo1"));
    BOOST_TEST_REQUIRE(!next_delivery());
    answer(first);
    BOOST_TEST(after(0s) == "bo1 al1");
    BOOST_TEST(after(11s) == "al2");
}

BOOST_AUTO_TEST_CASE(new_mail_does_not_wait_until_all_full_keys_have_been_asked_about_again) {
    constexpr int keys = 200;
    start(pace("user", 1, 600s) +
          rule("wait", "always = true; action = 'quarantine'; hold = '1s'; when = { user = ['late'] }"));
    for (int i = 0; i < 2 * keys; ++i) submit("-", from("u" + std::to_string(i % keys)));
    after(0s);
    submit("late", from("late"));
    tend();
    now += 1s;

    std::size_t asked = 0;
    const auto answer_releases = milter.handlers.at(std::string(AskReleases::name));
    milter.handlers.at(std::string(AskReleases::name)) = [&](std::string_view packed) {
        asked += unpack<AskReleases>(packed).questions.size();
        return answer_releases(packed);
    };
    limiter.begin_new_run();
    sidecar->engine.limiter().probe();
    sidecar->relay.connections = 1;
    while (sidecar->relay.started.empty()) sidecar->engine.step(sidecar->relay, now);
    BOOST_TEST(asked < keys / 4U);
    answer(std::exchange(sidecar->relay.started, {}).front());
    BOOST_TEST(after(0s) == "late");
    BOOST_TEST(asked > keys + 0U);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
