#include "limiter/decision/early_check.hpp"

#include "tests/unit/support/limiter_fixture.hpp"

namespace mailweir::test {
BOOST_FIXTURE_TEST_SUITE(before_the_content, LimiterFixture)

// The reply's code at MAIL, and then at each RCPT.
std::string replies(LimiterFixture& door, const Message& message) {
    EarlyCheck look(door.rules, message, door.store);
    const auto code = [](const std::optional<Refusal>& refusal) { return refusal ? refusal->code : 250; };
    std::vector<int> codes{code(look.at_mail())};
    for (const std::string& to : message.recipients) codes.push_back(code(look.at_recipient(to)));
    return spaced(codes);
}

BOOST_AUTO_TEST_CASE(recipients_past_the_limit_get_452_and_nothing_is_charged) {
    configure(rule("r", "per = 'sender'; period = '1h'; recipients = 2"));
    BOOST_TEST(replies(*this, mail("a@b.example", people(4))) == "250 250 250 452 452");
    BOOST_TEST((used("r", "sender:a@b.example") == Amounts()));
}

BOOST_AUTO_TEST_CASE(a_sender_with_no_room_is_refused_at_mail) {
    configure(rule("r", "per = 'sender'; period = '1h'; count = 1"));
    send(mail("a@b.example"));
    BOOST_TEST(replies(*this, mail("a@b.example", {})) == "451");
}

BOOST_AUTO_TEST_CASE(a_sender_with_no_room_may_still_write_to_exempt_recipients) {
    configure(rule("r", "per = 'sender'; period = '1h'; count = 1; exempt = { recipient = ['@b.example'] }"));
    send(mail("a@b.example"));
    BOOST_TEST(replies(*this, mail("a@b.example", {"x@c.example", "y@b.example"})) == "250 451 250");
}

BOOST_AUTO_TEST_CASE(a_refused_recipient_takes_no_room_under_another_rule) {
    configure(rule("two", "per = 'sender'; period = '1h'; recipients = 2") +
              rule("ban", "always = true; action = 'reject'; when = { recipient = ['r0@*'] }"));
    BOOST_TEST(replies(*this, mail("a@b.example", people(4))) == "250 550 250 250 452");
}

BOOST_AUTO_TEST_CASE(what_depends_on_headers_or_is_only_a_dry_run_waits_for_the_end) {
    configure(rule("script", "always = true; exempt = { missing = ['header:X-Script'] }") +
              rule("dry", "always = true; dry_run = true"));
    BOOST_TEST(replies(*this, mail("a@b.example")) == "250 250");
}

BOOST_AUTO_TEST_CASE(the_sendmail_command_is_never_refused_early) {
    configure(rule("r", "always = true"));
    Message message = mail("a@b.example");
    message.local = true;
    BOOST_TEST(replies(*this, message) == "250 250");
    BOOST_TEST(send(message) == "451");
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
