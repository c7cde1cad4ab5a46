// A deterministic simulation of the real engine and limiter. A seed decides the site, and then a sequence of mail,
// commands and faults. Promises checks each verdict and delivery, and at the end all that was not deleted must have
// left.
//
// MAILWEIR_SIMULATION_SEEDS=N runs N seeds; MAILWEIR_SIMULATION_SEEDS=N-M runs those from N to M. With
// --log_level=message, it tells each event.
#include "config/keys.hpp"
#include "tests/unit/simulation/incident.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(simulation, *boost::unit_test::label("schedule"))

BOOST_AUTO_TEST_CASE(keeps_the_promises_through_any_incident) {
    const char* asked = std::getenv("MAILWEIR_SIMULATION_SEEDS");  // NOLINT(concurrency-mt-unsafe): nothing sets any
    const std::vector<std::string_view> range = split(asked != nullptr ? asked : "16", '-');
    const std::uint64_t last = parse_number(range.back()).value_or(0);
    BOOST_TEST_REQUIRE(last > 0U, "MAILWEIR_SIMULATION_SEEDS is neither N nor N-M");
    ForecastTally forecasts;
    for (std::uint64_t seed = range.size() > 1 ? parse_number(range[0]).value_or(1) : 1; seed <= last; ++seed) {
        BOOST_TEST_CONTEXT("seed " << seed) {
            Incident incident(seed);
            incident.run(500);
            incident.check_forecast(forecasts);
        }
    }
    BOOST_TEST_MESSAGE(forecasts.misses << " of " << forecasts.releases << " releases have missed their forecast");
    constexpr std::size_t enough_to_judge = 200;
    if (forecasts.releases >= enough_to_judge) BOOST_TEST(forecasts.misses <= forecasts.releases / 10);
}

BOOST_AUTO_TEST_CASE(draws_every_key_of_a_rule) {
    std::string configs;
    for (std::uint64_t seed = 1; seed <= 200; ++seed) {
        Dice dice(seed);
        configs += DrawnSite(dice).toml();
    }
    for (const std::string_view key : keys_of("rule")) {
        const auto is_drawn = [&](const char* lead) {
            return configs.find(fmt::format("{}{} = ", lead, key)) != std::string::npos;
        };
        BOOST_TEST((is_drawn("\n") || is_drawn("\n ")),
                   "add " << key << " to DrawnSite, and what it promises to Promises");
    }
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
