#include "common/base/units.hpp"

#include "tests/unit/support/basics.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(units)

BOOST_AUTO_TEST_CASE(durations_read_as_people_write_them) {
    for (const auto& [text, seconds] : {std::pair{"90s", 90},
                                        {"10m", 600},
                                        {"1H", 3600},
                                        {"1hour", 3600},
                                        {"2 Days", 172800},
                                        {"1h30m", 5400},
                                        {" 1h 30 MIN ", 5400},
                                        {"1w", 604800},
                                        {"45", 45},
                                        {"1.5h", 5400},
                                        {"0", 0}})
        BOOST_TEST((parse_duration(text) == std::chrono::seconds(seconds)), text);
}

BOOST_AUTO_TEST_CASE(a_capital_m_is_not_guessed_at) {
    BOOST_TEST(has(error_of([] { parse_duration("1M"); }), "minutes or months"));
}

BOOST_AUTO_TEST_CASE(what_is_no_duration_is_refused) {
    for (const char* text : {"", "h", "-1s", "1x", "1h30", "1e9", "1,5h", "1 month", "inf", "1h-"})
        BOOST_TEST(has(error_of([&] { parse_duration(text); }), "not a duration"));
}

BOOST_AUTO_TEST_CASE(ten_years_are_a_duration_and_three_hundred_are_refused) {
    BOOST_TEST((parse_duration("3650d") == std::chrono::days(3650)));
    for (const char* text : {"109500d", "99999999999999999999999w"})
        BOOST_TEST(has(error_of([&] { parse_duration(text); }), "longer than 100 years"));
}

BOOST_AUTO_TEST_CASE(sizes_are_powers_of_1024) {
    BOOST_TEST(parse_size("512") == 512U);
    BOOST_TEST(parse_size("100k") == 102400U);
    BOOST_TEST(parse_size("10m") == 10485760U);
    BOOST_TEST(parse_size("5GB") == 5368709120U);
    BOOST_TEST(parse_size("1.5 GiB") == 1610612736U);
    for (const char* text : {"", "k", "-1", "1.000", "1.5", "1,5G", "1G1M", "1X", "5000T"})
        BOOST_TEST(!error_of([&] { parse_size(text); }).empty(), text);
}

BOOST_AUTO_TEST_CASE(a_wait_is_never_printed_shorter_than_it_is) {
    BOOST_TEST(format_duration(5399s + 1us) == "1h30m");
    BOOST_TEST(format_duration(1us) == "1s");
    BOOST_TEST(format_size(1610612736) == "1.5G");
    BOOST_TEST(format_size(512) == "512B");
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
