// A forecast must come true if no new mail and no command comes.
#include "tests/unit/support/queue_fixture.hpp"

namespace mailweir::test {

struct ForecastFixture : QueueFixture {
    std::vector<std::string> send(const std::string& login, int messages, std::size_t recipients = 1) {
        std::vector<std::string> ids;
        for (int i = 0; i < messages; ++i) {
            Message message = mail(login + "@example.org", {});
            message.user = login;
            while (message.recipients.size() < recipients)
                message.recipients.push_back(fmt::format("r{}.{}@example.net", i, message.recipients.size()));
            if (std::string id = submit(login, message); !id.empty()) ids.push_back(std::move(id));
        }
        return ids;
    }

    Outlook outlook_of(const std::string& id) { return forecast().fate_of(PackedId(id)).outlook; }

    Duration wait_of(const std::string& id) {
        return std::chrono::round<std::chrono::seconds>(outlook_of(id).expected.value_or(TimePoint()) - now);
    }

    // A queue of this many messages for each owner, as a sample has it. It is too long to be built.
    Departures run_long_queue(const std::vector<std::uint64_t>& backlogs) {
        RunAhead request{.lifetime = settings.lifetime};
        for (std::uint32_t owner = 0; owner < backlogs.size(); ++owner) {
            const Entry entry = sidecar->queue().schedule().get(held_ids.at(owner)).value_or(Entry());
            for (std::uint64_t before = 0; before < backlogs[owner]; before += request.stretches.back().messages) {
                request.stretches.push_back({static_cast<std::uint32_t>(request.entries.size()), entry.recipients(),
                                             std::clamp<std::uint64_t>(before / 16, 1, backlogs[owner] - before)});
                request.entries.push_back(entry);
            }
        }
        return run_ahead(rules, limiter.store(), request);
    }

    std::vector<std::string> held_ids;
};

BOOST_FIXTURE_TEST_SUITE(forecasts, ForecastFixture, *boost::unit_test::label("schedule"))

BOOST_AUTO_TEST_CASE(each_message_has_its_place_and_its_time_by_the_owners_turns) {
    start(rule("all", "action = 'quarantine'; per = 'global'; count = 1; period = '1m'"));
    const auto of_al = send("al", 5);
    const auto of_bo = send("bo", 2);
    const std::vector in_line{of_al[0], of_bo[0], of_al[1], of_bo[1], of_al[2], of_al[3]};
    for (std::size_t i = 0; i < in_line.size(); ++i) {
        BOOST_TEST(outlook_of(in_line[i]).place.value_or(0) == i + 1);
        BOOST_TEST((wait_of(in_line[i]) == (i + 1) * 1min));
    }
    BOOST_TEST(after(1min) == "al al");
    BOOST_TEST(outlook_of(of_bo[0]).place.value_or(0) == 1U, "it knows whose turn it is");
    BOOST_TEST(used("all", "global").count == 1U, "it has charged nothing");
}

BOOST_AUTO_TEST_CASE(one_for_some_mail_leaves_out_only_what_cannot_hold_it_up) {
    start(rule("own", "action = 'quarantine'; per = 'user'; count = 1; period = '1m'") +
          rule("pair",
               "action = 'quarantine'; per = 'global'; count = 2; period = '1h'; when = { user = ['al', 'bo'] }"));
    const auto of_al = send("al", 4);
    send("bo", 4);
    const auto of_cy = send("cy", 4);
    const PackedId last(of_al.back());
    const Outlook in_whole = outlook_of(of_al.back());
    QueueSample sample = QueueSample::of(sidecar->queue(), {.wanted = {last}});
    Departures departures = run_ahead(rules, limiter.store(), sample.request);
    const Forecast partial(std::move(sample), std::move(departures));
    BOOST_TEST(partial.is_partial());
    BOOST_TEST((wait_of(of_al.back()) > 1h && partial.fate_of(last).outlook.expected == in_whole.expected));
    BOOST_TEST(!partial.fate_of(PackedId(of_cy.back())).outlook.expected);
}

BOOST_AUTO_TEST_CASE(the_rule_that_binds_is_the_one_that_keeps_mail_waiting_the_longest) {
    start(rule("burst", "action = 'quarantine'; per = 'user'; count = 1; period = '1s'") +
          rule("daily", "action = 'quarantine'; per = 'user'; count = 3; period = 'calendar day'; timezone = 'UTC'"));
    now = std::chrono::ceil<std::chrono::days>(now) + 12h;
    const auto ids = send("al", 20);
    tend();
    const Forecast made = forecast();
    const auto rule_of = [&](std::size_t i) { return made.fate_of(PackedId(ids[i])).last->line.rule; };
    BOOST_TEST(rule_of(1) == "burst");
    BOOST_TEST(rule_of(3) == "daily");
    BOOST_TEST((wait_of(ids[3]) == 12h + 1s));
    BOOST_TEST((!outlook_of(ids[16]).expires && outlook_of(ids[17]).expires && !outlook_of(ids[17]).expected));
    BOOST_TEST(made.expiring().at({"daily", "user:al"}).messages == 2U);
}

BOOST_AUTO_TEST_CASE(mail_does_not_age_outside_its_hours) {
    start("queue = { lifetime = '3h' }\n" + rule("r",
                                                 "action = 'quarantine'; per = 'user'; count = 1; period = '1h'; "
                                                 "release_hours = ['08:00-09:30']; timezone = 'UTC'"));
    now = std::chrono::ceil<std::chrono::days>(now) + 7h + 30min;
    const auto ids = send("al", 6);
    BOOST_TEST((wait_of(ids[1]) == 24h + 30min));
    BOOST_TEST(outlook_of(ids[4]).expires.has_value());
}

BOOST_AUTO_TEST_CASE(it_knows_when_an_override_ends) {
    start(rule("r", "action = 'quarantine'; per = 'user'; count = 1; period = '1h'"));
    rules.directives->order({.kind = Directive::Kind::override,
                             .counter = {"r", "user:al"},
                             .in_force = true,
                             .until = now + 90min,
                             .limits = LimitSet({.count = 2})},
                            now);
    const auto ids = send("al", 6);
    BOOST_TEST((wait_of(ids[1]) == 1h));
    BOOST_TEST((wait_of(ids[3]) == 3h));
    BOOST_TEST(rules.directives->in_force().size() == 1U);
}

BOOST_AUTO_TEST_CASE(no_time_is_given_for_mail_that_is_frozen_or_paused) {
    start(rule("r", "action = 'quarantine'; per = 'user'; count = 1; period = '1h'"));
    const std::string frozen = send("al", 2).at(0);
    const std::string paced = send("bo", 2).at(0);
    set_frozen("user:al", true);
    BOOST_TEST((!outlook_of(frozen).place && !outlook_of(frozen).expected && outlook_of(paced).expected));
    sidecar->commands.set_paused(true);
    BOOST_TEST((outlook_of(paced).place == 1U && !outlook_of(paced).expected));
}

BOOST_AUTO_TEST_CASE(a_million_messages_are_forecast_in_bundles_to_within_a_few_percent) {
    struct Case {
        const char* limit;
        std::size_t recipients;
        double seconds_for_each;
    };
    for (const auto& [limit, recipients, seconds_for_each] :
         {Case{"count = 10; period = '1s'", 1, 0.1}, Case{"count = 600; period = '1m'", 1, 0.1},
          Case{"recipients = 40; period = '1s'", 7, 0.175}}) {
        ForecastFixture site;
        site.start(rule("all", fmt::format("action = 'quarantine'; per = 'global'; {}", limit)));
        site.send("zed", 1, 40);
        while (site.send("zed", 1).empty()) {
        }
        site.held_ids = {site.send("al", 1, recipients).at(0), site.send("bo", 1, recipients).at(0)};
        site.tend();
        const Departures run = site.run_long_queue({200'000, 800'000});
        std::vector<double> ends;  // of each owner's mail
        std::uint64_t left = 0;    // recipients
        for (const std::vector<Departure>& departures : run.by_stretch)
            for (const Departure& departure : departures)
                if (left += departure.messages * departure.recipients.size();
                    left == 200'000 * recipients || left == 1'000'000 * recipients)
                    ends.push_back(std::chrono::duration<double>(departure.until - site.now).count());
        BOOST_TEST_REQUIRE(ends.size() == 2U, limit << ": " << left << " leave; " << run.trouble);
        BOOST_TEST(ends[0] == 400'000 * seconds_for_each, boost::test_tools::tolerance(0.04));
        BOOST_TEST(ends[1] == 1'000'000 * seconds_for_each, boost::test_tools::tolerance(0.04));
    }
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
