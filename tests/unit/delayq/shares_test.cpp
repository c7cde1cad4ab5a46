#include "spool/shares.hpp"

#include <rapidcheck/boost_test.h>

#include "tests/unit/support/basics.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(shares_of_the_queue)

struct Room {
    // Returns whether there was room.
    bool hold(const Message& message, const Texts& keys) {
        std::vector<HeldRecipients> held{{{0}}};
        for (const std::string& key : keys) held[0].holds.push_back({"r", key, HoldKind::paced});
        if (shares.objection_to(message, held, message.size, limits, {})) return false;
        shares.add(message.size, shares_of(message, held, limits.addresses));
        return true;
    }

    SpoolLimits limits;
    Shares shares;
};

RC_BOOST_PROP(a_thief_never_gets_a_bystanders_mail_refused, ()) {
    Room room{{.max_size = 100'000, .max_held = 5}};
    const auto any_keys = [](const std::string& login) {
        Texts keys{fmt::format("recipient_domain:{}.example", *rc::gen::inRange(0, 30))};
        if (*rc::gen::arbitrary<bool>()) keys.emplace_back("global");
        if (*rc::gen::arbitrary<bool>()) keys.push_back("user:" + login);
        return keys;
    };
    for (int i = 0; i < 150; ++i)
        room.hold(
            {.sender = fmt::format("{}@example.org", i), .user = "thief", .size = *rc::gen::inRange<Bytes>(1, 9000)},
            any_keys("thief"));
    RC_ASSERT(room.hold({.sender = "al@example.org", .user = "al", .size = 1000}, any_keys("al")));
}

BOOST_AUTO_TEST_CASE(all_spellings_of_a_login_have_one_share) {
    Room room{{.max_held = 2, .addresses = {.login_domain = "example.org"}}};
    BOOST_TEST(room.hold({.user = "al"}, {"global"}));
    BOOST_TEST(room.hold({.user = "Al@example.org"}, {"global"}));
    BOOST_TEST(!room.hold({.user = "al+x@example.org"}, {"global"}));
}

BOOST_AUTO_TEST_CASE(forged_senders_get_ten_shares_between_them_and_leave_logins_theirs) {
    Room room{{.max_held = 2}};
    int taken = 0;
    for (int i = 0; i < 50; ++i) taken += room.hold(mail(fmt::format("{}@example.com", i)), {"global"}) ? 1 : 0;
    BOOST_TEST(taken == 20);
    BOOST_TEST(room.hold({.user = "al"}, {"global"}));
}

BOOST_AUTO_TEST_CASE(forged_senders_cannot_fill_the_queue_with_large_mail) {
    Room room{{.max_size = 10'000}};
    for (int i = 0; i < 50; ++i) room.hold(mail(fmt::format("{}@example.com", i)), {"client:192.0.2.1"});
    BOOST_TEST(room.shares.total() == 2000U);
}

BOOST_AUTO_TEST_CASE(local_mail_grows_past_its_shares_to_half_the_queue_and_takes_nobody_elses) {
    Room room{{.max_size = 10'000, .max_held = 2}};
    for (int i = 0; i < 100; ++i) room.hold({.sender = "cron@example.org", .local = true, .size = 100}, {"global"});
    BOOST_TEST(room.shares.total() == 5000U);
    BOOST_TEST(room.hold(mail("outsider@example.com"), {"global"}));
    BOOST_TEST(room.hold({.user = "al", .size = 100}, {"global"}));
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
