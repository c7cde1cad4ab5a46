// Rules that depend on the time: periods of the calendar, hours of the week, and ramps.
#include <rapidcheck/boost_test.h>

#include "limiter/decision/back_off.hpp"
#include "limiter/decision/decide.hpp"
#include "limiter/decision/usage.hpp"
#include "tests/unit/support/any.hpp"
#include "tests/unit/support/stores.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(calendar)

// In UTC. In 2100, Europe's clocks change on 28 March and 31 October, and 4 January is a Monday.
TimePoint in_2100(unsigned month, unsigned day, Duration time = {}) {
    return std::chrono::sys_days(std::chrono::year(2100) / std::chrono::month(month) / std::chrono::day(day)) + time;
}

template <class Store>
struct Sender : Store {
    explicit Sender(const std::string& keys) : rules(config_of(rule("r", "per = 'sender';" + keys)).rules) {}

    Verdict offer(const std::string& sender = "al@example.org") {
        return decide(rules, mail(sender), this->store, this->now);
    }

    // Sends until a message is stopped, and returns how many were not.
    int passing_at(TimePoint time, const std::string& sender = "al@example.org") {
        this->now = time;
        for (int passed = 0; passed < 1000; ++passed)
            if (const Verdict verdict = offer(sender); verdict.refusal || !verdict.held.empty()) return passed;
        return -1;
    }

    Rules rules;
};

BOOST_AUTO_TEST_CASE(units_end_at_local_midnight) {
    const auto end = [](const char* zone, CalendarUnit unit, TimePoint now) {
        return rfc3339(TimeZone(zone).end_of(unit, now));
    };
    BOOST_TEST(end("Europe/Berlin", CalendarUnit::day, in_2100(3, 27, 23h)) == "2100-03-28T22:00:00Z");
    BOOST_TEST(end("Europe/Berlin", CalendarUnit::day, in_2100(10, 30, 22h)) == "2100-10-31T23:00:00Z");
    BOOST_TEST(end("Europe/Berlin", CalendarUnit::month, in_2100(12, 31, 22h)) == "2100-12-31T23:00:00Z");
    BOOST_TEST(end("Asia/Kathmandu", CalendarUnit::week, in_2100(1, 4)) == "2100-01-10T18:15:00Z");
    // Cuba's clocks go from 00:00 to 01:00 on that day.
    BOOST_TEST(end("America/Havana", CalendarUnit::day, in_2100(3, 13, 12h)) == "2100-03-14T05:00:00Z");
}

BOOST_AUTO_TEST_CASE_TEMPLATE(the_allowance_returns_whole_at_the_boundary_and_not_before, Store, Stores) {
    Sender<Store> sender("period = 'Calendar Month'; timezone = 'Europe/Berlin'; count = 3");
    BOOST_TEST(sender.passing_at(in_2100(9, 30, 22h)) == 3);
    BOOST_TEST(sender.passing_at(in_2100(10, 31, 23h) - 1ms) == 0);
    BOOST_TEST(has(sender.offer().refusal.value_or(Refusal()).text, "room at 2100-10-31T23:00:00Z"));
    BOOST_TEST(sender.passing_at(in_2100(10, 31, 23h) - 1ms, "bo@example.org") == 3);
    for (const char* who : {"al@example.org", "bo@example.org"})
        BOOST_TEST(sender.passing_at(in_2100(10, 31, 23h), who) == 3);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(each_day_admits_just_its_limit, Store, Stores) {
    BOOST_TEST(rc::check([] {
        Sender<Store> sender("period = 'calendar day'; timezone = 'Europe/Berlin'; count = 2");
        sender.now = *rc::gen::element(in_2100(3, 26), in_2100(10, 29));
        std::map<TimePoint, int> admitted;
        for (int step = 0; step < 12; ++step) {
            sender.now += *rc::gen::element<Duration>(0s, 1h, 11h, 23h, 25h);
            int& today = admitted[sender.rules.list[0].zone.end_of(CalendarUnit::day, sender.now)];
            const Verdict verdict = sender.offer();
            RC_ASSERT(verdict.refusal.has_value() == (today == 2));
            if (any_between(0, 3) == 0)
                take_back(verdict, sender.store);
            else if (!verdict.refusal)
                ++today;
        }
    }));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(charges_of_another_kind_of_period_do_not_count, Store, Stores) {
    Sender<Store> sender("period = '30d'; count = 3");
    BOOST_TEST(sender.passing_at(in_2100(3, 30)) == 3);
    sender.rules = config_of(rule("r", "per = 'sender'; period = 'calendar month'; count = 3")).rules;
    BOOST_TEST(sender.passing_at(in_2100(4, 2)) == 3);
}

BOOST_AUTO_TEST_CASE(hours_may_pass_midnight_and_the_end_of_the_week) {
    const TimeZone berlin("Europe/Berlin");
    Hours hours;
    hours.add("sat - Sunday, Wed 22:30-06:00");
    BOOST_TEST(hours.contains(in_2100(1, 4, 5h) - 1s, berlin));
    BOOST_TEST(!hours.contains(in_2100(1, 4, 5h), berlin));
    BOOST_TEST(rfc3339(hours.next_change(in_2100(1, 4, 5h), berlin).value_or(TimePoint())) == "2100-01-06T21:30:00Z");
    BOOST_TEST(rfc3339(hours.next_change(in_2100(3, 27, 22h), berlin).value_or(TimePoint())) == "2100-03-28T04:00:00Z");
    for (const char* wrong : {"", "8-18", "Mo-Fr", "08:00", "Mon 08:00-08:00", "08:00-24:01", "08:00-18:00 Mon"})
        BOOST_TEST(!error_of([&] { hours.add(wrong); }).empty(), wrong);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_ramp_grows_from_each_keys_first_mail_and_stays_full, Store, Stores) {
    Sender<Store> sender("period = '1h'; count = 100; ramp = '9d'");
    const TimePoint first = sender.now;
    BOOST_TEST(sender.passing_at(first) == 10);
    BOOST_TEST(sender.passing_at(first + 24h + 1min) == 20);
    BOOST_TEST(sender.passing_at(first + 24h + 1min, "bo@example.org") == 10);
    for (const int days : {10, 200, 400, 700}) BOOST_TEST(sender.passing_at(first + days * 24h) == 100);
    BOOST_TEST(sender.passing_at(first + 800 * 24h, "bo@example.org") == 10);
    sender.rules.list[0].ramp = Ramp{.over = 300 * 24h};
    BOOST_TEST(sender.passing_at(first + 801 * 24h) == 100);
}

BOOST_AUTO_TEST_CASE(wrong_keys_on_time_are_told) {
    for (const auto& [keys, advice] : {
             std::pair{"period = 'calendar year'", "calendar month"},
             {"period = 'calendar day'; timezone = 'Berlin'", "not the name of a time zone"},
             {"period = 'calendar day'; timezone = '../../../etc/localtime'", "not the name of a time zone"},
             {"period = 'calendar day'; precision = '1m'", "no slots"},
             {"period = '1d'; timezone = 'UTC'", "only for a calendar"},
             {"period = '1d'; release_hours = ['Mon']", "only for action"},
             {"period = '1d'; when = { hours = [] }", "it is empty"},
             {"period = 'message'; ramp = '1d'", "keeps no counter"},
             {"period = 'message'; action = 'quarantine'", "no limit to pace by"},
             {"period = '1d'; ramp = { from = '5%' }", "needs an over"},
             {"period = '1d'; ramp = { steps = [5, 4] }", "lower than the one before"},
             {"period = '1d'; ramp = { steps = [] }", "it is empty"},
             {"period = '1d'; ramp = { steps = [5], over = '1d' }", "either steps"},
         })
        BOOST_TEST(
            has(error_of([&] { config_of(rule("r", std::string("per = 'user'; recipients = 5;") + keys)); }), advice));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_ramp_starts_with_a_first_message_that_is_too_large_for_it, Store, Stores) {
    Store site;
    const Rules rules = config_of(rule("r", "per = 'sender'; period = '1h'; recipients = 10; ramp = '9d'")).rules;
    const Message message = mail("new@example.org", people(5));
    BOOST_TEST(decide(rules, message, site.store, site.now).refusal.has_value());
    site.now += 5 * 24h;
    BOOST_TEST(!decide(rules, message, site.store, site.now).refusal.has_value());
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_ramp_may_begin_below_one_percent, Store, Stores) {
    Sender<Store> sender("period = '1h'; count = 2000; ramp = { over = '90d', from = '0.25%' }");
    BOOST_TEST(sender.passing_at(in_2100(1, 4)) == 5);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_step_is_earned_by_using_half_of_the_one_before_and_not_by_waiting, Store, Stores) {
    for (const std::string period : {"'1d'", "'calendar day'; timezone = 'UTC'"}) {
        Sender<Store> sender("period = " + period + "; count = 30; ramp = { steps = [4, 10, 20] }");
        sender.now = in_2100(1, 4, 12h);
        sender.offer();
        sender.now += 40 * 24h;
        for (const auto& [passing, days] : {std::pair{4, 1}, {10, 300}, {20, 300}, {30, 300}, {30, 1}}) {
            BOOST_TEST(sender.passing_at(sender.now) == passing, period);
            sender.now += days * 24h + 1min;
        }
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(a_period_with_a_back_off_earns_no_step, Store, Stores) {
    Store site;
    TimePoint& now = site.now;
    CounterStore& store = site.store;
    const Rules rules =
        config_of("feedback.log = 'journal'\n" + rule("r",
                                                      "per = 'global'; period = '1h'; count = 99; action = "
                                                      "'quarantine'; back_off = true; ramp = { steps = [4, 10] }"))
            .rules;
    const auto limit_after_mail = [&] {
        for (int i = 0; i < 2; ++i) decide(rules, mail("a@example.org", {"b@example.net"}), store, now, true);
        return usage_of(rules, store, std::array{CounterId{"r", "global"}}).front().limit;
    };
    BOOST_TEST(limit_after_mail() == 4);
    BackOffControl().follow(rules, {.throttled = Throttled::this_server, .queued = now}, store);
    now += 61min;
    BOOST_TEST(limit_after_mail() == 2);
    end_back_offs(rules, "", std::nullopt, now);
    now += 61min;
    BOOST_TEST(limit_after_mail() == 4);
    now += 61min;
    BOOST_TEST(limit_after_mail() == 10);
}

BOOST_AUTO_TEST_CASE(a_flood_of_keys_does_not_start_an_old_ramp_again) {
    HandClock time;
    MemoryStore store(time.clock(), 16 * MemoryStore::shard_count);
    const Rules rules = config_of(rule("r", "per = 'sender'; period = '1h'; count = 100; ramp = '9d'")).rules;
    decide(rules, mail("old@example.org"), store, time.now);
    time.now += 10 * 24h;
    for (int i = 0; i < 8000; ++i) decide(rules, mail(fmt::format("new{}@example.org", i)), store, time.now += 1ms);
    BOOST_TEST(store.take_evictions() > 8000U);
    const CounterId old{"r", "sender:old@example.org"};
    BOOST_TEST(usage_of(rules, store, {&old, 1}).at(0).limit == 100U);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
