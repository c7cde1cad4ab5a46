#include "limiter/decision/freeze.hpp"

#include "limiter/decision/decide.hpp"
#include "limiter/decision/release.hpp"
#include "limiter/service/key_command_handler.hpp"
#include "tests/unit/support/any.hpp"
#include "tests/unit/support/stores.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(freeze_after)

constexpr const char* al = "al@example.org";

std::string sender_rule(const std::string& keys = "count = 10; freeze_after = 20") {
    return rule("own", "per = 'sender'; period = '1h'; action = 'quarantine'; " + keys);
}

std::string domain_rule() {
    return rule("domain", "per = 'recipient_domain'; period = '2s'; count = 3; action = 'quarantine'");
}

std::string moderation() {
    return rule("review", "always = true; action = 'quarantine'; hold = 'manual'");
}

template <class Store>
struct Sender : Store {
    explicit Sender(const std::string& toml) : limiter(config_of(toml).rules, this->store) {}

    Verdict verdict_on(const Message& message) { return decide(*limiter.rules(), message, this->store, this->now); }

    // Returns which of that many copies is the first to call for a freeze, counting from 1, or 0 if none does.
    int frozen_by(int copies, const Message& message = mail(al)) {
        for (int copy = 1; copy <= copies; ++copy)
            if (!tally_excess(*limiter.rules(), verdict_on(message), this->store).empty()) return copy;
        return 0;
    }

    void order(Directive::Kind kind, bool in_force, Amounts limits = {}) {
        const CounterId counter{kind == Directive::Kind::override ? "own" : "", std::string("sender:") + al};
        this->now += 1us;
        KeyCommandHandler(limiter, this->clock(), {})
            .order({{.kind = kind, .counter = counter, .in_force = in_force, .limits = LimitSet(limits)}});
    }

    Limiter limiter;
};

BOOST_AUTO_TEST_CASE_TEMPLATE(counts_past_the_limit_whichever_rule_holds_the_mail, Store, Stores) {
    for (const std::string& other : {std::string(), domain_rule(), moderation()})
        for (const char* kind : {"", "; hold = 'manual'", "; hold = '10m'", "; dry_run = true"})
            BOOST_TEST(Sender<Store>(other + sender_rule(std::string("count = 10; freeze_after = 20") + kind))
                           .frozen_by(100) == 30);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(counts_the_messages_past_a_limit_of_any_metric, Store, Stores) {
    for (const char* limit : {"recipients = 10", "size = 3500", "total_size = 10000"})
        BOOST_TEST(Sender<Store>(moderation() + sender_rule(std::string("freeze_after = 2; ") + limit))
                       .frozen_by(9, mail(al, people(3))) == 5);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(spares_a_user_within_the_limit_whose_backlog_takes_all_the_room, Store, Stores) {
    Sender<Store> sender(moderation() + sender_rule("count = 10; freeze_after = 1"));
    for (int hour = 0; hour < 3; ++hour, sender.now += 1h) BOOST_TEST(sender.frozen_by(10) == 0);

    sender.limiter.replace_rules(config_of(sender_rule("count = 10; freeze_after = 1")).rules);
    for (int attempt = 0; attempt < 30; ++attempt)
        decide_release(*sender.limiter.rules(), {.message = mail(al), .arrived = sender.now - 3h}, sender.store, true);
    BOOST_TEST(sender.frozen_by(9) == 0);
    BOOST_TEST(sender.verdict_on(mail(al)).limits_met().size() == 1U);
    BOOST_TEST(sender.frozen_by(1) == 1);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(counts_no_mail_that_is_refused_taken_back_explained_or_frozen, Store, Stores) {
    Sender<Store> sender(domain_rule() + sender_rule() + rule("door", "per = 'client'; period = '1h'; size = 50000"));
    Message elsewhere = mail("other@example.org", {"to@example.com"}, 50000);
    elsewhere.client = "192.0.2.2";
    sender.verdict_on(elsewhere);
    elsewhere.sender = al;
    for (int i = 0; i < 40; ++i) {
        BOOST_TEST(sender.verdict_on(elsewhere).refusal.has_value());
        take_back(sender.verdict_on(mail(al)), sender.store);
        decide(*sender.limiter.rules(), mail(al), sender.store, sender.now, false);
    }
    sender.order(Directive::Kind::freeze, true);
    BOOST_TEST(sender.frozen_by(15) == 0);
    sender.order(Directive::Kind::freeze, false);
    BOOST_TEST(sender.frozen_by(100) == 30);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(begins_anew_at_a_thaw_and_with_the_whole_limit_at_a_reset, Store, Stores) {
    Sender<Store> sender(domain_rule() + sender_rule());
    BOOST_TEST(sender.frozen_by(100) == 30);
    sender.order(Directive::Kind::freeze, false);
    BOOST_TEST(sender.frozen_by(100) == 20);
    sender.order(Directive::Kind::reset, false);
    BOOST_TEST(sender.frozen_by(100) == 30);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(follows_overrides, Store, Stores) {
    Sender<Store> sender(domain_rule() + sender_rule() + "override = { 'al@example.org' = { count = 15 } }");
    BOOST_TEST(sender.frozen_by(100) == 35);
    sender.order(Directive::Kind::freeze, false);
    sender.order(Directive::Kind::override, true, {.count = 25});
    BOOST_TEST(sender.frozen_by(100) == 30);
}

// The sidecar counts a stalled backlog towards freeze_backlog only as far as it is past the limit in any case.
BOOST_AUTO_TEST_CASE_TEMPLATE(a_backlog_is_stalled_if_only_late_mail_has_filled_the_limit, Store, Stores) {
    const auto is_stalled_after_release_of = [](const Hold& hold, int on_time) {
        Sender<Store> sender(sender_rule("count = 2; freeze_backlog = 2"));
        sender.frozen_by(on_time);
        for (int i = 0; i < 2; ++i)
            decide_release(*sender.limiter.rules(), {mail(al), sender.now - 3h, {hold}, {}, true}, sender.store, true);
        return sender.verdict_on(mail(al)).held.at(0).holds.at(0).stalled;
    };
    const Hold by_other_rule{"review", "", HoldKind::manual};
    const Hold as_excess{"own", std::string("sender:") + al, HoldKind::paced};
    BOOST_TEST(is_stalled_after_release_of(by_other_rule, 1));
    BOOST_TEST(!is_stalled_after_release_of(by_other_rule, 2));
    BOOST_TEST(!is_stalled_after_release_of(as_excess, 1));
}

BOOST_AUTO_TEST_CASE(keeps_no_counter_for_a_rule_without_it) {
    Sender<InMemory> sender(sender_rule("count = 10"));
    sender.frozen_by(100);
    BOOST_TEST(sender.store.size() == 1U);
}

BOOST_AUTO_TEST_CASE(gives_the_same_answers_with_other_rules_and_releases_as_without) {
    BOOST_TEST(rc::check([] {
        const std::string own = sender_rule("count = 4; recipients = 9; freeze_after = 3");
        Sender<InMemory> alone(own);
        Sender<InRedis> crowded(domain_rule() + own);
        for (int step = 0; step < 25; ++step) {
            alone.now = crowded.now += *rc::gen::element<Duration>(0s, 0s, 1s, 5min, 40min);
            const Message message = mail(al, people(any_between(1U, 4U)));
            if (any_between(0, 1) == 1)
                decide_release(*crowded.limiter.rules(), {.message = message, .arrived = crowded.now}, crowded.store,
                               true);
            RC_ASSERT(crowded.frozen_by(1, message) == alone.frozen_by(1, message));
        }
    }));
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
