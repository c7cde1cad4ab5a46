// One grammar says who is meant, in the config's lists and overrides and in the commands.
#include <rapidcheck/boost_test.h>

#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "limiter/controls/directive_migration.hpp"
#include "limiter/service/key_command_handler.hpp"
#include "tests/unit/support/any.hpp"
#include "tests/unit/support/limiter_fixture.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(patterns)

// As the milter would have it, with this value in one field.
Message mail_with(const std::string& field, const std::string& value) {
    Message message = mail("from@example.org");
    if (field == "user") message.user = value;
    if (field == "user_domain") message.user = "al@" + value;
    if (field == "sender") message.sender = mailbox_of('<' + value + '>');
    if (field == "sender_domain") message.sender = "al@" + value;
    if (field == "client" || field == "network") message.client = value;
    if (field == "header:x-app") message.headers["x-app"] = value;
    return message;
}

std::string limit_per(const std::string& field, const std::string& more = "") {
    return rule("r", fmt::format("per = '{}'; period = '1h'; count = 1; {}", field, more));
}

template <class Store = InMemory>
struct Operator : Store {
    explicit Operator(const std::string& toml) : limiter(config_of(toml).rules, this->store) {}

    DirectiveGiven order(Directive::Kind kind, const CounterId& counter, bool in_force, Amounts limits = {}) {
        this->now += 1us;
        GiveDirective request{{.kind = kind, .counter = counter, .in_force = in_force, .limits = LimitSet(limits)}};
        DirectiveGiven given = commands.order(request);
        while ((request.cursor = given.next) != 0) given = commands.order(request);
        return given;
    }
    DirectiveGiven freeze(const std::string& key) { return order(Directive::Kind::freeze, {"", key}, true); }
    DirectiveGiven thaw(const std::string& key) { return order(Directive::Kind::freeze, {"", key}, false); }
    bool is_frozen(const Message& message) { return !limiter.rules()->frozen_keys_of(message).empty(); }

    int passing(const Message& message) {
        int passed = 0;
        for (int i = 0; i < 5; ++i) passed += decide(*limiter.rules(), message, this->store, this->now).refusal ? 0 : 1;
        return passed;
    }

    Limiter limiter;
    KeyCommandHandler commands{limiter, this->clock(), [](const auto&, const auto&) { return ""; }};
};

// Returns the uses of the pattern in which it matches the message.
std::string uses_that_match(const std::string& field, const std::string& pattern, const Message& message,
                            const std::string& lead = "") {
    const std::string key = field + ':' + pattern;
    const std::string in_toml = "'" + pattern + "'";
    Texts uses;
    const bool has_list = field == "user" || field == "sender" || field == "client";
    const std::string listing =
        lead + fmt::format("[[rule]]\nname = 'r'\nalways = true\nwhen = {{ {} = [{}] }}", field, in_toml);
    if (has_list && Operator(listing).passing(message) == 0) uses.emplace_back("list");
    if (Operator(lead + limit_per(field) + fmt::format("override = {{ {} = {{ count = 3 }} }}", in_toml))
            .passing(message) == 3)
        uses.emplace_back("config");

    Operator site(lead + limit_per(field));
    site.order(Directive::Kind::override, {"r", key}, true, {.count = 2});
    if (site.passing(message) == 2) uses.emplace_back("override");
    site.order(Directive::Kind::reset, {"", key}, false);
    if (site.passing(message) > 0) uses.emplace_back("reset");
    site.freeze(key);
    if (site.is_frozen(message)) uses.emplace_back("freeze");
    site.thaw(key);
    if (site.is_frozen(message)) uses.emplace_back("no thaw");
    if (!has_list && !uses.empty()) uses.insert(uses.begin(), "list");
    return spaced(uses);
}

constexpr const char* all_uses = "list config override reset freeze";

BOOST_AUTO_TEST_CASE(mean_the_same_wherever_they_are_written) {
    struct Case {
        const char *field, *pattern, *meant, *other;
    };
    for (const auto& [field, pattern, meant, other] : std::vector<Case>{
             {"user", "Ann@Ex.test", "ann+x@ex.test", "anne@ex.test"},
             {"user", "@ex.test", "ann@EX.test", "ann@sub.ex.test"},
             {"user", ".ex.test", "ann@a.b.ex.test", "ann@ex.test"},
             {"user", "shop-*", "Shop-12", "shop"},
             {"user", "<ann@ex.test>", "ann@ex.test", "bo@ex.test"},
             {"user", "Ann Lee <ann@ex.test>", "ann@ex.test", "bo@ex.test"},
             {"user", "mailto:ann@ex.test", "ann@ex.test", "bo@ex.test"},
             {"user", "Ann Lee", "ann lee", "ann"},
             {"sender", "Ann <ann@ex.test>", "ann@ex.test", "bo@ex.test"},
             {"sender", "Ann@ex.test <ann@ex.test>", "ann@ex.test", "bo@ex.test"},
             {"sender", "\\Ann@Ex.test", "ann@ex.test", "bo@ex.test"},
             {"sender", ".ex.*", "al@a.ex.test", "al@ex.test"},
             {"sender", "a?@*.ex.test", "al@a.ex.test", "ann@a.ex.test"},
             {"sender", "@bücher.test", "al@xn--bcher-kva.test", "al@bucher.test"},
             {"sender", "\\*@ex.test", "*@ex.test", "al@ex.test"},
             {"sender", "\\@ex.test", "\"\"@ex.test", "al@ex.test"},
             {"sender_domain", "@ex.test", "ex.test", "a.ex.test"},
             {"sender_domain", ".ex.test", "a.ex.test", "aex.test"},
             {"user_domain", "ex.*", "ex.test", "example.test"},
             {"client", "192.0.2.0/28", "::ffff:192.0.2.15", "192.0.2.16"},
             {"client", "2001:db8::/32", "2001:db8:1::1", "2001:db9::1"},
             {"client", "2001:db8::/64", "2001:db8::1", "2001:db8:1::1"},
             {"network", "192.0.2.7", "192.0.2.200", "192.0.3.7"},
             {"network", "10.0.0.0/8", "10.1.2.3", "11.1.2.3"},
             {"network", "2001:db8:1::/64", "2001:db8:1:2::1", "2001:db8:2::1"},
             {"header:x-app", "33:*", "33:Form.php", "34:form.php"},
             {"header:x-app", "/var/www/a.php", "/var/www/A.php", "/var/www/b.php"},
         }) {
        BOOST_TEST(uses_that_match(field, pattern, mail_with(field, meant)) == all_uses, pattern);
        BOOST_TEST(uses_that_match(field, pattern, mail_with(field, other)).empty(), pattern);
    }
}

BOOST_AUTO_TEST_CASE(that_can_never_match_are_refused_with_what_to_write) {
    for (const auto& [pattern, advice] : {std::pair{"mysql:/etc/x.cf", "Postfix table"},
                                          {"ldap:ldapsource", "file:PATH"},
                                          {"proxy:hash:/etc/postfix/users", "Postfix table"},
                                          {"/etc/postfix/users", "\"file:/etc/postfix/users\""},
                                          {"/^ann.*$/", "use a glob"},
                                          {"/ann/i OK", "use a glob"},
                                          {"^ann@", "use a glob"},
                                          {".*@ex.test", "use a glob"},
                                          {"(ann|bo)@ex.test", "use a glob"},
                                          {"ann[0-9]+@ex.test", "use a glob"},
                                          {"!ann@ex.test", "exempt"},
                                          {"ann@ex.test OK", "leave out \"OK\""},
                                          {"ann\tREJECT", "leave out \"REJECT\""},
                                          {"ann@ex.test bo@ex.test", "more than one address"},
                                          {"ann@ex.test Bo <bo@ex.test>", "more than one address"},
                                          {"*@ex.test|*@ex.org", "use a glob"},
                                          {"*@ex..test", "not a domain"},
                                          {"*@ex.test/24", "not a domain"},
                                          {"192.0.2.*", "use client"},
                                          {"@.ex.test", "write \".ex.test\""},
                                          {"@ex..test", "is not a domain"},
                                          {"192.0.2.0/24", "for client"},
                                          {"prvs=*=*@ex.test", "can never match"}}) {
        for (const std::string field : {"user", "sender"}) {
            const auto listed = [&, item = pattern] {
                config_of(rule("r", fmt::format("always = true; when = {{ {} = ['{}'] }}", field, item)));
            };
            BOOST_TEST(has(error_of(listed), advice));
            BOOST_TEST(
                has(error_of([&, item = pattern] { Operator(limit_per(field)).freeze(field + ':' + item); }), advice));
        }
    }
    BOOST_TEST(has(error_of([] { Operator("addresses.login_domain = 'ex.test'\n").freeze("user:shop??"); }),
                   "write \"shop??@ex.test\""));
    BOOST_TEST(has(error_of([] { config_of(limit_per("user", "override = { 'source:vip' = { count = 9 } }")); }),
                   "override_from"));
    BOOST_TEST(has(error_of([] { Operator("").freeze("client:192.0.2.*"); }), "a network such as"));
    BOOST_TEST(has(error_of([] { Operator("").freeze("user:ann,user:bo"); }), "names user twice"));
}

std::string any_text(const Texts& pieces) {
    std::string text;
    for (int i = any_between(1, 5); i > 0; --i) text += *rc::gen::elementOf(pieces);
    return text;
}

RC_BOOST_PROP(that_are_accepted_match_some_message, ()) {
    const std::string field = *rc::gen::elementOf(
        Texts{"user", "user_domain", "sender", "sender_domain", "client", "network", "header:x-app"});
    const std::string text =
        any_text(KeyField::parse(field).is_network()
                     ? Texts{"192.0.2.", "0", "7", "/24", "/64", "2001:db8::", "*"}
                     : Texts{"Ann",   "ex.test", "@", "@ex.test", ".", "*", "?", "+", "-",     " ", "ü",
                             "[a-c]", "<",       ">", "(",        ")", ":", "/", "$", "prvs=", "=", "x\\."});
    const std::string lead =
        *rc::gen::elementOf(Texts{"", "addresses.login_domain = 'ex.test'\n", "addresses.tag_separators = '+-'\n"});
    const AddressOptions options = config_of(lead).rules.addresses;
    std::optional<Pattern> pattern;
    if (!error_of([&] { pattern = Pattern::parse(trim(text), KeyField::parse(field), options); }).empty()) return;
    RC_LOG() << field << ':' << text;
    RC_ASSERT(uses_that_match(field, text, mail_with(field, pattern->example(options).value()), lead) == all_uses);
}

RC_BOOST_PROP(of_a_key_that_a_sender_chose_mean_only_that_key, ()) {
    const std::string field = *rc::gen::elementOf(Texts{"user", "sender", "sender_domain", "header:x-app"});
    const std::string value = any_text({"a", "@", "@ex.test", ".", "*", "?", ",", "\\", "^", "/", "[", "hash:", " ",
                                        "\" \"", "\t", "user:", std::string(200, 'a')});
    const AddressOptions options{.login_domain = *rc::gen::elementOf(Texts{"", "ex.test"})};
    const Message message = mail_with(field, value);
    if (const auto key = key_of({KeyField::parse(field)}, Origin(message, options), ""))
        RC_ASSERT(KeyPattern::parse(key_as_typed(*key), options).key() == key);
}

RC_BOOST_PROP(are_found_in_a_list_just_when_they_match, ()) {
    const KeyField field = KeyField::parse(*rc::gen::elementOf(Texts{"user", "sender_domain"}));
    const Texts pieces{"a", "b", "@", ".a", ".b", "*"};
    const std::string value = normal_value(field, any_text({"a", "b", "@", ".a", ".b"}), {});
    PatternList list;
    std::set<std::size_t> expected;
    for (std::size_t tries = 0, added = 0; tries < 20; ++tries) {
        const std::string text = any_text(pieces);
        error_of([&] {
            const Pattern pattern = Pattern::parse(text, field, {});
            if (pattern.matches(value)) expected.insert(added);
            list.add(pattern);
            ++added;
        });
    }
    std::set<std::size_t> found;
    list.find(value, [&](std::size_t at) { return found.insert(at), false; });
    RC_ASSERT(found == expected);
}

BOOST_AUTO_TEST_CASE(of_overrides_win_by_how_specific_they_are) {
    Operator site(limit_per("sender",
                            "override = { '*' = { count = 2 }, 'a*' = { count = 3 }, '.test' = { count = 4 }, "
                            "'@ex.test' = { count = 5 } }"));
    BOOST_TEST(site.passing(mail("bo@example.org")) == 2);
    BOOST_TEST(site.passing(mail("al@example.org")) == 3);
    BOOST_TEST(site.passing(mail("al@other.test")) == 4);
    BOOST_TEST(site.passing(mail("al@ex.test")) == 5);
    site.order(Directive::Kind::override, {"r", "@ex.test"}, true, {.count = 1});
    site.order(Directive::Kind::override, {"r", "cy@ex.test"}, true, {.count = 3});
    BOOST_TEST(site.passing(mail("bo@ex.test")) == 1);
    BOOST_TEST(site.passing(mail("cy@ex.test")) == 3);
}

BOOST_AUTO_TEST_CASE(of_a_domain_freeze_an_address_that_is_too_long_for_a_key) {
    Operator site("");
    site.freeze("sender:@ex.test");
    BOOST_TEST(site.is_frozen(mail(std::string(300, 'a') + "@ex.test")));
}

BOOST_AUTO_TEST_CASE(of_a_thaw_end_their_own_freeze_or_else_those_within_them) {
    Operator site(limit_per("sender"));
    for (const char* key : {"thief@ex.test", "@ex.test", "al@other.test"}) site.freeze(key);
    BOOST_TEST(has(error_of([&] { site.thaw("bo@ex.test"); }), "frozen as part of sender:@ex.test"));
    BOOST_TEST(has(site.thaw("@ex.test").warnings.at(0), "1 other freeze"));
    BOOST_TEST(!site.thaw("@ex.test").changes.at(0).was_in_force);
    BOOST_TEST((site.is_frozen(mail("thief@ex.test")) && !site.is_frozen(mail("bo@ex.test"))));
    site.freeze("sender_domain:ex.test");
    const DirectiveGiven given = site.thaw("sender:*");
    BOOST_TEST_REQUIRE(given.changes.size() == 2U);
    BOOST_TEST(given.changes[1].frozen_by == "sender_domain:ex.test");
    BOOST_TEST(!site.is_frozen(mail("al@other.test")));
}

BOOST_AUTO_TEST_CASE(are_not_read_into_a_key_that_an_earlier_version_froze_by_rule) {
    Operator site(limit_per("sender"));
    site.limiter.rules()->directives->order(migrated(Directive{.counter = {"r", "sender:*@ex.test"}, .in_force = true}),
                                            site.now);
    BOOST_TEST((site.is_frozen(mail("*@ex.test")) && !site.is_frozen(mail("al@ex.test"))));
    site.thaw(site.limiter.rules()->directives->in_force().at(0).counter.key);
    BOOST_TEST(!site.is_frozen(mail("*@ex.test")));
}

BOOST_AUTO_TEST_CASE(are_not_normalised_again_in_a_key_that_an_earlier_version_stored) {
    Operator site(limit_per("sender"));
    site.limiter.rules()->directives->order(
        migrated(Directive{.counter = {"", "sender:srs0=b.test=news=bo=c.test@ex.test"}, .in_force = true}), site.now);
    BOOST_TEST(site.is_frozen(mail("SRS0=hash=tt=b.test=news=bo=c.test@ex.test")));
    BOOST_TEST(!site.is_frozen(mail("SRS0=hash=tt=bo=c.test@ex.test")));
}

BOOST_AUTO_TEST_CASE(that_are_frozen_again_keep_the_start_of_their_incident) {
    Operator site(limit_per("sender"));
    site.freeze("al@ex.test");
    const TimePoint first = site.now;
    site.now += 72h;
    site.freeze("al@ex.test");
    const Directive freeze = site.limiter.rules()->directives->in_force().at(0);
    BOOST_TEST((freeze.began == first - 24h && freeze.changed == site.now));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(of_a_reset_may_be_left_out_for_a_rule_or_for_all, Store, Stores) {
    Operator<Store> site(limit_per("sender") + rule("pair", "per = ['client', 'recipient']; period = '1h'; count = 2"));
    const auto passing = [&] {
        return site.passing(mail("al@ex.test")) + site.passing(mail("bo@ex.test")) + site.passing(mail("cy@ex.test"));
    };
    BOOST_TEST(passing() == 2);
    site.order(Directive::Kind::reset, {"pair", ""}, false);
    BOOST_TEST(passing() == 1);
    site.order(Directive::Kind::reset, {"", ""}, false);
    BOOST_TEST(passing() == 2);
    site.order(Directive::Kind::reset, {"", "client:192.0.2.1"}, false);
    BOOST_TEST(passing() == 1);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(of_one_key_also_reset_the_longer_keys_that_have_it, Store, Stores) {
    Operator<Store> site(limit_per("sender") + rule("pair", "per = ['sender', 'recipient']; period = '1h'; count = 1"));
    site.passing(mail("al@ex.test"));
    site.order(Directive::Kind::reset, {"", "al@ex.test"}, false);
    BOOST_TEST(site.passing(mail("al@ex.test")) == 1);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
