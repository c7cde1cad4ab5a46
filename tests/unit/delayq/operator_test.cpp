#include "common/storage/record.hpp"
#include "tests/unit/support/queue_fixture.hpp"

namespace mailweir::test {
BOOST_FIXTURE_TEST_SUITE(an_operator, QueueFixture, *boost::unit_test::label("schedule"))

std::string one_an_hour() {
    return rule("r", "action = 'quarantine'; per = 'sender'; period = '1h'; count = 1");
}

BOOST_AUTO_TEST_CASE(releases_mail_past_the_limit_which_still_counts_it) {
    start(one_an_hour());
    submit("a", mail("al@example.org"));
    submit("b", mail("al@example.org"));
    work(QueueAction::release, {.ids = {submit("c", mail("al@example.org"))}});
    BOOST_TEST(after(0s) == "a c");
    BOOST_TEST(used("r", "sender:al@example.org").count == 2U);
}

BOOST_AUTO_TEST_CASE(deletes_a_backlog_and_new_mail_no_longer_waits_behind_it) {
    start(rule("r", "action = 'quarantine'; per = 'sender'; period = '1h'; size = 1500"));
    submit("a", mail("al@example.org"));
    submit("b", mail("al@example.org"));
    after(0s);
    work(QueueAction::remove, {.key = "AL+x@example.org"});
    after(0s);
    BOOST_TEST(submit("c", mail("al@example.org", people(1), 10)).empty());
}

BOOST_AUTO_TEST_CASE(flushes_fixed_holds_in_order_but_not_manual_ones_nor_limits) {
    start(rule("wait", "always = true; action = 'quarantine'; hold = '1d'") + one_an_hour());
    submit("a", mail("al@example.org"));
    work(QueueAction::hold, {.ids = {submit("held", mail("cy@example.org"))}});
    submit("b", mail("bo@example.org"));
    submit("c", mail("al@example.org"));
    BOOST_TEST(work(QueueAction::flush).size() == 3U);
    BOOST_TEST(after(0s) == "a b");
    BOOST_TEST(states() == "held=manual c=paced");
}

BOOST_AUTO_TEST_CASE(selects_by_each_field_and_by_all_that_are_given) {
    start(rule("m", "always = true; action = 'quarantine'; hold = 'manual'"));
    submit("a", mail("al@example.org", {"x@one.example"}));
    submit("bounce", mail("", {"x@two.example"}));
    now += 1h;
    submit("b", mail("bo@example.org", {"x@two.example"}));
    const auto selected = [&](const Selection& selection) {
        Texts labels;
        for (const Listing& held : work(QueueAction::list, selection)) labels.push_back(held.queue_id);
        return spaced(labels);
    };
    BOOST_TEST(selected({.sender = "@EXAMPLE.org"}) == "a b");
    BOOST_TEST(selected({.sender = "<>"}) == "bounce");
    BOOST_TEST(selected({.recipient = "x@two.example", .older_than = 1min}) == "bounce");
    BOOST_TEST(selected({.rule = "m"}) == "a bounce b");
    BOOST_TEST(selected({.rule = "other"}).empty());
    BOOST_TEST(selected({.key = "al@example.org"}).empty());
}

// A new member of Selection fails this until it is shown here to narrow a selection, after crossing the control socket.
BOOST_AUTO_TEST_CASE(has_no_selector_that_the_sidecar_passes_over) {
    start(rule("m", "always = true; action = 'quarantine'; hold = 'manual'"));
    submit("a", mail("al@example.org"));
    now += 1h;
    const std::map<std::string, Selection> of_other_mail{
        {"ids", {.ids = {"ZZZ"}, .skips_gone = true}},
        {"skips_gone", {.ids = {"ZZZ"}, .skips_gone = true}},
        {"key", {.key = "user:bo"}},
        {"sender", {.sender = "bo@example.org"}},
        {"recipient", {.recipient = "@other.example"}},
        {"rule", {.rule = "other"}},
        {"older_than", {.older_than = 2h}},
        {"state", {.state = MailState::frozen}},
        {"stranded", {.stranded = true}},
        {"subject", {.subject = "other"}},
        {"queue_id", {.queue_id = "other"}},
        {"user", {.user = "bo"}},
        {"client", {.client = "203.0.113.9"}},
        {"newer_than", {.newer_than = 1min}},
        {"groups", {.groups = {group_name({GroupBy::Kind::subject}, "other")}}},
        {"known", {.known = true}},
        {"as_of", {.older_than = 1min, .as_of = now - 1h}},
        {"words", {.words = "other"}},
        {"deleted", {.deleted = true}},
        {"audit_id", {.audit_id = "other"}},
        {"node", {.node = "other"}},
        {"scope", {.scope = {{"other.example"}}}}};
    boost::mp11::mp_for_each<Codec<Selection>::Members>([&](auto member) {
        const auto received = unpack<Selection>(pack(of_other_mail.at(member.name)), Reading::strict);
        const std::string error = error_of([&] { work(QueueAction::remove, received); });
        const bool is_for_others = received.known || received.deleted || received.audit_id || received.node;
        BOOST_TEST(error.empty() == !is_for_others, member.name << ": " << error);
        BOOST_TEST_REQUIRE(states() == "a=manual", member.name << " is passed over");
    });
}

BOOST_AUTO_TEST_CASE(can_still_take_back_a_delivery_before_its_final_dot) {
    start(rule("now", "always = true; action = 'quarantine'; hold = 0"));
    for (const QueueAction verb : {QueueAction::hold, QueueAction::remove}) {
        const std::string id = submit("a", mail("al@example.org"));
        const auto delivery = next_delivery();
        BOOST_TEST(sidecar->dispatcher.is_wanted(*delivery));
        work(verb, {.ids = {id}});
        BOOST_TEST(!sidecar->dispatcher.is_wanted(*delivery));
        finish(delivery, {TransactionResult::End::relay_failed, {{}}});
    }
    BOOST_TEST(states() == "a=manual");
}

BOOST_AUTO_TEST_CASE(changes_nothing_by_naming_one_wrong_id_among_right_ones) {
    start(rule("m", "always = true; action = 'quarantine'; hold = 'manual'"));
    const std::string id = submit("a", mail("al@example.org"));
    BOOST_TEST(has(error_of([&] { work(QueueAction::remove, {.ids = {id, "ZZZ"}}); }), "ZZZ"));
    BOOST_TEST(states() == "a=manual");
}

BOOST_AUTO_TEST_CASE(freezes_mail_that_no_limit_could_stop_even_if_the_freeze_is_not_saved) {
    start(rule("wait", "always = true; action = 'quarantine'; hold = '1m'"));
    submit("a", mail("al@example.org"));
    submit("b", mail("bo@example.org"));
    limiter.rules()->directives->order({.counter = {"", "sender:al@example.org"}, .in_force = true}, now);
    BOOST_TEST(after(1min) == "b");
}

BOOST_AUTO_TEST_CASE(selects_by_state) {
    start(rule("m", "always = true; action = 'quarantine'; hold = 'manual'; when = { recipient = ['r0@*'] }") +
          rule("wait", "always = true; action = 'quarantine'; hold = '1h'"));
    submit("a", mail("al@example.org", people(3)));
    work(QueueAction::release, {.state = MailState::manual});
    BOOST_TEST(after(0s) == "a*1");
    BOOST_TEST(states() == "a=delayed");
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
