#include "web/sessions.hpp"

#include "tests/unit/support/basics.hpp"

namespace mailweir::test {
namespace {

constexpr TimePoint first_sign_in{1000h};

// Returns whether the try was allowed.
bool try_password(SignInLimit& limit, const std::string& address, const std::string& name, bool is_right = false,
                  TimePoint now = first_sign_in) {
    return limit.try_password({address, name}, now, [&] { return is_right; }).has_value();
}

}  // namespace

BOOST_AUTO_TEST_SUITE(web_sessions)

BOOST_AUTO_TEST_CASE(an_accounts_21st_session_ends_the_one_that_it_used_least_lately) {
    Sessions sessions;
    const std::string of_other = sessions.begin({.name = "bea"}, first_sign_in);
    Texts secrets;
    for (int i = 1; i <= 20; ++i) secrets.push_back(sessions.begin({.name = "ann"}, first_sign_in + i * 1s));
    const TimePoint now = first_sign_in + 1min;
    BOOST_TEST(sessions.find(secrets[0], now).has_value());
    sessions.begin({.name = "ann"}, now);
    BOOST_TEST(!sessions.find(secrets[1], now).has_value());
    for (const std::string& kept : {secrets[0], secrets[2], of_other}) BOOST_TEST(sessions.find(kept, now).has_value());
}

BOOST_AUTO_TEST_CASE(an_ipv6_network_has_ten_wrong_passwords_in_ten_minutes) {
    SignInLimit limit;
    for (int i = 0; i < 20; ++i) BOOST_TEST(try_password(limit, "2001:db8::1", "ann", true));
    for (int i = 0; i < 10; ++i) BOOST_TEST(try_password(limit, fmt::format("2001:db8::{}", i), "ann"));
    BOOST_TEST(!try_password(limit, "2001:db8::ff", "bea", true, first_sign_in + 10min));
    BOOST_TEST(try_password(limit, "2001:db8:1::1", "ann"));
    BOOST_TEST(try_password(limit, "2001:db8::ff", "bea", true, first_sign_in + 10min + 1s));
}

BOOST_AUTO_TEST_CASE(an_account_has_thirty_wrong_passwords_from_all_addresses) {
    SignInLimit limit;
    for (int i = 0; i < 30; ++i) BOOST_TEST(try_password(limit, fmt::format("192.0.2.{}", i), "ann"));
    BOOST_TEST(!try_password(limit, "192.0.2.99", "ANN"));
    BOOST_TEST(try_password(limit, "192.0.2.99", "bea"));
}

BOOST_AUTO_TEST_CASE(a_known_browser_has_ten_wrong_passwords_of_its_own_and_then_counts_as_any) {
    SignInLimit limit;
    for (int i = 0; i < 30; ++i) BOOST_TEST(try_password(limit, "", "ann"));
    const auto is_allowed_in = [&](const std::string& browser) {
        return limit.try_password({"", "ann", browser}, first_sign_in, [] { return false; }).has_value();
    };
    for (int i = 0; i < 10; ++i) BOOST_TEST(is_allowed_in("desk"));
    BOOST_TEST(!is_allowed_in("desk"));
    BOOST_TEST(is_allowed_in("laptop"));
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
