// Rules with `earn`.
#include "limiter/decision/earning.hpp"

#include "limiter/decision/facts.hpp"
#include "limiter/decision/usage.hpp"
#include "tests/unit/support/limiter_fixture.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(earning)

using std::chrono::days;

template <class Store>
struct Earner : Store {
    explicit Earner(const std::string& keys) { configure(keys); }

    void configure(const std::string& keys) {
        rules = config_of("feedback = { log = '/var/log/mail.log' }\n" + rule("r", keys)).rules;
    }
    void end_first_weeks() { this->store.raise({earning_since(rules.list[0], this->now - days(30))}); }

    bool passes(const std::string& login, std::size_t recipients = 1) {
        Message message{.sender = login, .user = login, .client = "192.0.2.1", .size = 1000};
        for (std::size_t i = 0; i < recipients; ++i) message.recipients.push_back(fmt::format("{}@example.net", i));
        return !decide(rules, message, this->store, this->now).refusal;
    }

    // Lets the time pass, and returns how many of that many messages pass then.
    int after(Duration time, int messages, const std::string& login = "al") {
        this->now += time;
        int passed = 0;
        while (messages-- > 0) passed += passes(login) ? 1 : 0;
        return passed;
    }

    Usage usage(const std::string& key = "user:al") {
        return usage_of(rules, this->store, std::array{CounterId{"r", key}}).at(0);
    }

    Rules rules;
};

constexpr const char* daily = "per = 'user'; period = '1d'; count = 5; ";

BOOST_AUTO_TEST_CASE_TEMPLATE(gives_a_multiple_of_the_busiest_period_once_that_is_a_week_old, Store, Stores) {
    Earner<Store> site(std::string(daily) + "earn = true");
    site.end_first_weeks();
    BOOST_TEST(site.after(0s, 4) == 4);
    BOOST_TEST(site.after(days(7) - 1s, 0) == 0);
    BOOST_TEST(site.usage().limit == 5U);
    BOOST_TEST(site.after(1s, 50) == 12);
    BOOST_TEST(site.usage().limit_from == "earned");
    BOOST_TEST(site.after(0s, 50, "bo") == 5);
    BOOST_TEST(site.usage("user:bo").limit_from == "rule");
    BOOST_TEST(site.after(days(2), 50) == 12);
    BOOST_TEST(site.after(days(7), 50) == 36);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(keeps_to_the_cap_and_forgets_old_peaks, Store, Stores) {
    Earner<Store> site(std::string(daily) + "earn = { times = 10, over = '30d', up_to = 4 }");
    site.end_first_weeks();
    BOOST_TEST(site.after(0s, 5) == 5);
    site.now += days(29);
    BOOST_TEST(site.usage().limit == 20U);
    BOOST_TEST(site.after(days(2), 50) == 5);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(gives_every_key_the_cap_in_a_new_rules_first_weeks, Store, Stores) {
    for (const auto& [earn, cap] : {std::pair{"{ times = 1, up_to = 4 }", 20}, {"{ times = 1 }", 50}}) {
        Earner<Store> site(std::string(daily) + "earn = " + earn);
        const TimePoint began = site.now;
        BOOST_TEST(site.after(0s, 50) == cap);
        BOOST_TEST((site.usage().capped_until == began + days(28)));
        BOOST_TEST(site.after(days(28) - 1s, 50, "bo") == cap);
        BOOST_TEST(site.after(1s, 50, "cy") == 5);
        BOOST_TEST(site.after(0s, 99) == cap);
        // The rule stays established for as long as it has mail.
        for (int month = 0; month < 20; ++month) BOOST_TEST(site.after(days(31), 50, "cy") == 5);
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(starts_afresh_when_the_period_changes, Store, Stores) {
    Earner<Store> site(std::string(daily) + "earn = { times = 1, up_to = 4 }");
    site.after(0s, 20);
    site.now += days(30);
    site.configure("per = 'user'; period = '1h'; count = 5; earn = { times = 1, up_to = 4 }");
    site.end_first_weeks();
    BOOST_TEST(site.after(0s, 50) == 5);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(leaves_an_override_as_it_is, Store, Stores) {
    Earner<Store> site(std::string(daily) + "earn = true; override = { al = { count = 7 } }");
    BOOST_TEST(site.after(0s, 50) == 7);
    BOOST_TEST(site.after(days(30), 50) == 7);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lets_a_message_pass_that_is_larger_than_the_floor, Store, Stores) {
    Earner<Store> site("per = 'user'; period = '1d'; recipients = 4; size = '1M'; earn = true");
    site.end_first_weeks();
    BOOST_TEST(site.passes("al", 3));
    site.now += days(8);
    BOOST_TEST(!site.passes("al", 10));
    BOOST_TEST(site.passes("al", 9));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lets_a_network_earn_its_logins, Store, Stores) {
    Earner<Store> site("per = 'network'; period = '1d'; distinct = { user = 2 }; earn = true");
    site.end_first_weeks();
    const auto logins_after = [&](Duration time) {
        site.now += time;
        int passed = 0;
        for (int login = 0; login < 30; ++login) passed += site.after(0s, 1, std::to_string(login));
        return passed;
    };
    BOOST_TEST(logins_after(0s) == 2);
    BOOST_TEST(logins_after(days(8)) == 6);
    BOOST_TEST(logins_after(days(8)) == 18);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lets_a_key_earn_its_failures, Store, Stores) {
    Earner<Store> site("per = 'user'; period = '1d'; failures = 3; earn = true");
    site.end_first_weeks();
    const Message bounced{.sender = "al", .recipients = {"x@example.net"}, .user = "al"};
    const auto passes_after_failures = [&](int failures) {
        while (failures-- > 0) record_outcome(site.rules, bounced, OutcomeKind::failed, site.now, site.store);
        return site.passes("al");
    };
    BOOST_TEST(passes_after_failures(2));
    site.now += days(8);
    BOOST_TEST(passes_after_failures(5));
    BOOST_TEST(!passes_after_failures(1));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(does_not_count_the_peaks_that_are_disowned, Store, Stores) {
    Earner<Store> site(std::string(daily) + "earn = { times = 1 }");
    site.after(0s, 8);
    site.after(days(10), 40);
    disown_peaks(site.rules, peak_counters_of(site.rules.list[0], {"r", "user:al"}), site.now - days(1), site.store);
    BOOST_TEST(site.after(days(30), 50) == 8);
}

BOOST_AUTO_TEST_CASE(keeps_no_peaks_for_a_quiet_key_and_few_for_a_busy_one) {
    Earner<InMemory> site(std::string(daily) + "earn = { up_to = 2 }");
    for (int day = 0; day < 200; ++day) BOOST_TEST(site.after(25h, 10) + site.after(0s, 1, "quiet") == 11);
    const auto slots_of = [&](const std::string& key) {
        const CounterId peaks = peak_counters_of(site.rules.list[0], {"r", key}).front();
        return site.store.read({{peaks, peak_window_of({})}}).counters.front().window.slots().size();
    };
    BOOST_TEST(slots_of("user:quiet") == 0U);
    BOOST_TEST(slots_of("user:al") <= 31U);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
