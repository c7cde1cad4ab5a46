#include "milter/protocol/steps.hpp"

#include <libmilter/mfdef.h>

#include "tests/unit/support/basics.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(the_steps_asked_of_the_mta)

std::string steps_under(const Rules& rules) {
    const Needs met = needs_met_by(steps_for(Needs::of(rules), true));
    Texts steps;
    if (met.answer_to_mail) steps.emplace_back("MAIL");
    if (met.answer_to_rcpt) steps.emplace_back("RCPT");
    if (met.headers) steps.emplace_back("headers");
    if (met.size) steps.emplace_back("body");
    if (met.content) steps.emplace_back("HELO");
    return spaced(steps);
}

Rules one_limit(const std::string& keys) {
    return config_of(rule("r", "period = '1h'; " + keys)).rules;
}

BOOST_AUTO_TEST_CASE(are_those_that_the_rules_need) {
    const std::map<std::string, std::string> expected{
        {"per = 'user'; count = 1", "MAIL"},
        {"per = 'user'; recipients = 1", "MAIL RCPT"},
        {"per = 'recipient'; count = 1", "MAIL RCPT"},
        {"per = 'user'; count = 1; exempt = { recipient = ['a@b.example'] }", "MAIL RCPT"},
        {"per = 'header:X-Script'; count = 1", "headers"},
        {"per = 'user'; size = 1", "MAIL headers body"},
        {"per = 'user'; count = 1; override = { al = { total_size = 9 } }", "MAIL RCPT headers body"},
        {"per = 'user'; count = 1; override = { al = 'unlimited' }", "MAIL"},
        {"per = 'user'; count = 1; action = 'quarantine'", "headers body HELO"},
        {"per = 'user'; count = 1; action = 'quarantine'; dry_run = true", ""}};
    for (const auto& [keys, steps] : expected) BOOST_TEST(steps_under(one_limit(keys)) == steps, keys);
}

BOOST_AUTO_TEST_CASE(follow_a_freeze_and_an_override_while_they_are_in_force) {
    const Rules rules = one_limit("per = 'user'; count = 1");
    const auto steps_after = [&](Directive::Kind kind, bool in_force, Amounts limits) {
        rules.directives->order(
            {.kind = kind, .counter = {"r", "user:al"}, .in_force = in_force, .limits = LimitSet(limits)}, {});
        return steps_under(rules);
    };
    BOOST_TEST(steps_after(Directive::Kind::freeze, true, {}) == "MAIL headers body HELO");
    BOOST_TEST(steps_after(Directive::Kind::freeze, false, {}) == "MAIL");
    BOOST_TEST(steps_after(Directive::Kind::override, true, {.size = 9}) == "MAIL headers body");
    BOOST_TEST(steps_after(Directive::Kind::override, true, no_limits) == "MAIL");
}

BOOST_AUTO_TEST_CASE(are_all_answered_over_tcp_and_data_among_them) {
    constexpr unsigned long stalling = SMFIP_NODATA | SMFIP_NR_CONN | SMFIP_NR_HELO | SMFIP_NR_MAIL | SMFIP_NR_RCPT |
                                       SMFIP_NR_DATA | SMFIP_NR_HDR | SMFIP_NR_BODY;
    BOOST_TEST((steps_for({}, false) & stalling) == 0U);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
