// Fair shares, priorities and reserves: whose held mail is next.
#include "tests/unit/support/queue_fixture.hpp"

namespace mailweir::test {

struct TurnsFixture : QueueFixture {
    // The label names the login, up to its first digit, and is the subject.
    void send(const std::string& label, int messages = 1, std::size_t recipients = 1, Bytes size = 1000) {
        Message message = mail("news@example.org", {});
        message.user = label.substr(0, label.find_first_of("0123456789"));
        message.headers["subject"] = label;
        message.size = size;
        while (message.recipients.size() < recipients)
            message.recipients.push_back(fmt::format("r{}@example.net", message.recipients.size()));
        for (int i = 0; i < messages; ++i) submit(label, message);
    }

    std::string over(int seconds) {
        Texts all;
        for (int i = 0; i < seconds; ++i)
            if (const std::string some = after(1s); !some.empty()) all.push_back(some);
        return spaced(all);
    }

    static std::string shared_limit(std::string_view keys) {
        return rule("all", fmt::format("action = 'quarantine'; per = 'global'; {}", keys));
    }

    static std::size_t times(const std::string& text, std::string_view word) {
        return static_cast<std::size_t>(std::ranges::count(split(text, ' '), word));
    }

    const std::string priorities =
        "priority = [{ name = 'codes', level = 'high', lifetime = '30s', when = { header = { Subject = '*1' } } },\n"
        "            { name = 'bulk', level = 'low', when = { header = { Subject = '*9' } } }]\n";
};

BOOST_FIXTURE_TEST_SUITE(turns, TurnsFixture, *boost::unit_test::label("schedule"))

BOOST_AUTO_TEST_CASE(owners_take_turns_and_a_new_one_waits_for_one_round_at_most) {
    start(shared_limit("count = 1; period = '1s'"));
    send("al", 30);
    send("bo", 30);
    BOOST_TEST(over(5) == "al al bo al bo al");
    send("cy");
    BOOST_TEST(over(5) == "bo al cy bo al");
}

BOOST_AUTO_TEST_CASE(owners_get_equal_parts_of_what_the_limit_counts) {
    start(shared_limit("size = 4000; period = '1s'"));
    send("al", 40, 1, 4000);
    send("bo", 100, 1, 1000);
    after(0s);
    const std::string left = over(30);
    BOOST_TEST(times(left, "al") == 15U);
    BOOST_TEST(times(left, "bo") == 60U);
}

BOOST_AUTO_TEST_CASE(an_owner_gains_nothing_by_sending_its_large_messages_one_by_one) {
    start(shared_limit("recipients = 5; period = '1s'"));
    send("bo", 200);
    std::size_t large = 0;
    std::size_t small = 0;
    for (int second = 0; second < 30; ++second) {
        if (work(QueueAction::list, {.user = "al"}).empty()) {
            send("al", 1, 5);
            ++large;
        }
        small += times(after(1s), "bo");
    }
    BOOST_TEST(large <= 17U);
    BOOST_TEST(small >= 70U);
}

BOOST_AUTO_TEST_CASE(a_stream_of_new_owners_does_not_stop_a_backlog) {
    start(shared_limit("count = 1; period = '1s'"));
    send("al", 30);
    after(0s);
    std::string left;
    for (char name = 'a'; name <= 'z'; ++name) {
        send(fmt::format("new{}", name));
        left += after(1s) + ' ';
    }
    BOOST_TEST(times(left, "al") >= 5U);
}

BOOST_AUTO_TEST_CASE(owners_take_turns_for_a_key_across_relays) {
    start("relay = [{ name = 'mta' }, { name = 'other', address = '127.0.0.1:25' }]\n" +
          shared_limit("count = 1; period = '1s'") +
          rule("divert", "always = true; action = 'quarantine'; hold = 0; relay = 'other'; when = { user = ['bo'] }"));
    send("al", 9);
    send("bo", 3);
    after(0s);
    after(0s, "other");
    Dispatcher& dispatcher = sidecar->dispatcher;
    for (int second = 0; second < 4; ++second) {
        now += 1s;
        for (const char* route : {"", "other"}) dispatcher.take_turns(route, {.ready = 1}, now);
        dispatcher.ask();
        for (const auto& delivery : dispatcher.collect(now).value_or(Dispatcher::Round()).started) answer(delivery);
    }
    BOOST_TEST(spaced(sent) == "al bo al bo");
}

BOOST_AUTO_TEST_CASE(high_mail_goes_first_even_before_its_owners_and_low_mail_last) {
    start(priorities + shared_limit("count = 1; period = '1s'"));
    send("al9", 3);
    send("al", 2);
    send("bo");
    send("al1", 2);
    BOOST_TEST(over(8) == "al9 al1 al1 al bo al al9 al9");
}

BOOST_AUTO_TEST_CASE(a_burst_of_room_is_shared_by_level_and_weight_over_several_connections) {
    start(priorities + shared_limit("size = 20000; period = '1m'"));
    send("zed", 1, 1, 20000);
    send("al", 9, 1, 4000);
    send("bo", 30, 1, 1000);
    after(50s);
    send("cy1", 4, 1, 1000);
    now += 11s;
    for (std::size_t before = SIZE_MAX; std::exchange(before, sent.size()) != sent.size();) {
        std::vector<std::shared_ptr<const Delivery>> under_way;
        while (const auto delivery = next_delivery()) under_way.push_back(delivery);
        for (const auto& delivery : under_way) answer(delivery);
    }
    BOOST_TEST(spaced(sent) == "cy1 cy1 cy1 cy1 al bo bo bo bo al bo bo bo bo");
}

BOOST_AUTO_TEST_CASE(an_owner_whose_mail_is_slow_to_leave_keeps_nobody_waiting_for_long) {
    start(priorities + shared_limit("count = 5; period = '10s'"));
    send("zed", 5);
    send("al1", 2);
    send("bo", 3);
    after(0s);
    now += 11s;
    BOOST_TEST_REQUIRE(next_delivery());
    BOOST_TEST(after(3s) == "bo bo bo");
}

BOOST_AUTO_TEST_CASE(no_level_starves) {
    start(priorities + shared_limit("count = 10; period = '1s'"));
    for (const char* label : {"al1", "bo", "cy9"}) send(label, 110);
    after(0s);
    const std::string left = over(10);
    BOOST_TEST(times(left, "al1") >= 80U);
    BOOST_TEST(times(left, "bo") >= 9U);
    BOOST_TEST(times(left, "cy9") >= 9U);
}

BOOST_AUTO_TEST_CASE(high_mail_lifts_no_limit_and_no_freeze_and_has_its_own_lifetime) {
    start(priorities + shared_limit("count = 1; period = '1m'"));
    for (const char* label : {"al", "al", "bo1", "cy1"}) send(label);
    set_frozen("user:cy", true);
    BOOST_TEST(after(29s) == "al");
    BOOST_TEST(states() == "al=paced bo1=paced cy1=frozen");
    BOOST_TEST(after(2s).empty());
    BOOST_TEST(states() == "al=paced bo1=failed cy1=frozen");
    BOOST_TEST(after(1min) == "al");
}

BOOST_AUTO_TEST_CASE(a_reload_gives_a_priority_to_mail_that_is_held_already) {
    start(shared_limit("count = 1; period = '1s'"));
    send("al", 3);
    send("al1");
    after(0s);
    start(priorities + shared_limit("count = 1; period = '1s'"));
    BOOST_TEST(over(3) == "al1 al al");
}

BOOST_AUTO_TEST_CASE(a_reserve_is_kept_for_high_mail_and_light_users_and_the_limit_stays_exact) {
    start(priorities + shared_limit("count = 100; period = '1h'; reserve = '10%'"));
    send("al", 150);
    BOOST_TEST(times(after(1s), "al") == 91U);
    send("bo", 3);
    BOOST_TEST(spaced(sent) == "bo", "at once, and no more than a tenth of the reserve");
    send("cy1", 10);
    BOOST_TEST(times(after(1s), "cy1") == 8U);
    send("di");
    BOOST_TEST(after(1s).empty());

    const std::string next_hour = after(62min);
    BOOST_TEST(times(next_hour, "bo") == 2U);
    BOOST_TEST(times(next_hour, "di") == 1U);
    BOOST_TEST(times(next_hour, "al") == 59U);
}

BOOST_AUTO_TEST_CASE(new_mail_does_not_overtake_its_owners_backlog_by_way_of_the_reserve) {
    start(shared_limit("count = 10; period = '1m'; reserve = '50%'"));
    send("al", 60);
    over(200);
    send("al2");
    send("bo");
    BOOST_TEST(spaced(sent) == "bo");
}

BOOST_AUTO_TEST_CASE(a_light_users_message_passes_whole_unless_it_would_take_most_of_the_reserve) {
    start(shared_limit("recipients = 100; period = '1h'; reserve = '10%'"));
    send("al", 2, 50);
    BOOST_TEST(after(0s) == "al*50 al*40");
    send("bo", 1, 6);
    send("cy", 1, 5);
    BOOST_TEST(after(0s) == "cy*5");
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
