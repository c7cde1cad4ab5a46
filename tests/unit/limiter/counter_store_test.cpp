#include <atomic>
#include <thread>

#include "tests/unit/support/requests.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(any_counter_store)

BOOST_AUTO_TEST_CASE_TEMPLATE(admits_the_nth_and_not_the_next_for_each_metric, Store, Stores) {
    Store it;
    for (const auto& [metric, limit] :
         {std::pair{Metric::count, 3U}, {Metric::recipients, 6U}, {Metric::size, 300U}, {Metric::total_size, 600U}}) {
        const StoreRequest request = message({claim(LimitId::of(metric).name(), metric, limit)}, 2);
        for (int i = 0; i < 3; ++i) BOOST_TEST(!it.store.apply(request).refused);
        const StoreOutcome outcome = it.store.apply(request);
        BOOST_TEST(outcome.refused);
        BOOST_TEST((outcome.claims[0].shortfall.value_or(Shortfall()).metric == metric));
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(charges_all_counters_or_none, Store, Stores) {
    Store it;
    const Claim wide = claim("wide", Metric::count, 9);
    const Claim paced = claim("paced", Metric::count, 9, Role::paced);
    const StoreRequest request = message({wide, claim("narrow", Metric::count, 1), paced});
    BOOST_TEST(!it.store.apply(request).refused);
    BOOST_TEST(it.store.apply(request).refused);
    BOOST_TEST(look(it.store, wide).used.count == 1U);
    BOOST_TEST(look(it.store, paced).used.count == 1U);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(keeps_rules_and_keys_apart_whatever_bytes_they_hold, Store, Stores) {
    Store it;
    for (const CounterId& id : {CounterId{"a", "b c"}, {"a.b", "c"}, {"a", "b c\xFF"}, {"a", "b c\r\n{x}"}}) {
        Claim one = claim("", Metric::count, 1);
        one.counter = id;
        BOOST_TEST(!it.store.apply(message({one})).refused);
    }
}

BOOST_AUTO_TEST_CASE_TEMPLATE(tells_exactly_when_there_will_be_room, Store, Stores) {
    Store it;
    const Claim three = claim("k", Metric::recipients, 3);
    for (int i = 0; i < 3; ++i, it.now += 10s) it.store.apply(message({three}));
    BOOST_TEST((wait_of(it.store.apply(message({three}, 2))) == 40s));
    it.now += 40s - 1us;
    BOOST_TEST(it.store.apply(message({three}, 2)).refused);
    it.now += 1us;
    BOOST_TEST(!it.store.apply(message({three}, 2)).refused);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(sums_bytes_past_32_bits, Store, Stores) {
    Store it;
    const Claim bytes = claim("k", Metric::total_size, Bytes{1} << 45U);
    for (int i = 0; i < 3; ++i) it.store.apply(message({bytes}, 1001, (Bytes{1} << 32U) + 1));
    BOOST_TEST(look(it.store, bytes).used.total_size == 3003 * ((Bytes{1} << 32U) + 1));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lets_as_many_recipients_pass_as_the_tightest_claim_has_room_for, Store, Stores) {
    Store it;
    const Claim wide = claim("wide", Metric::recipients, 5, Role::capped);
    const StoreOutcome outcome =
        it.store.apply(message({claim("narrow", Metric::total_size, 399, Role::paced), wide}, 7));
    BOOST_TEST(outcome.groups[0].passed == 3U);
    BOOST_TEST(spaced(outcome.groups[0].blockers) == "0");
    BOOST_TEST((wait_of(outcome) == 60s));
    BOOST_TEST((look(it.store, wide).used == Amounts{1, 3, 100, 300}));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(shares_a_claims_room_between_groups_and_charges_its_count_once, Store, Stores) {
    Store it;
    const Claim shared = claim("shared", Metric::recipients, 3, Role::paced);
    const StoreOutcome outcome =
        it.store.apply({.size = 10, .claims = {shared}, .groups = {{5, {0}, true}, {2, {0}}, {2, {0}}}});
    BOOST_TEST(spaced(std::array{outcome.groups[0].passed, outcome.groups[1].passed, outcome.groups[2].passed}) ==
               "0 2 1");
    BOOST_TEST((look(it.store, shared).used == Amounts{1, 3, 10, 30}));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(charges_a_later_part_for_its_recipients_only, Store, Stores) {
    Store it;
    Claim one = claim("k", Metric::count, 1, Role::paced);
    it.store.apply(message({one}));
    one.paid = true;
    BOOST_TEST(passed(it.store, message({one}, 2)) == 2U);
    BOOST_TEST((look(it.store, one).used == Amounts{1, 3, 100, 300}));
}

BOOST_AUTO_TEST_CASE_TEMPLATE(counts_a_tally_past_its_limit_and_a_dry_run_only_up_to_it, Store, Stores) {
    Store it;
    const Claim tally = claim("tally", Metric::recipients, 1, Role::tally);
    Claim dry_door = claim("door", Metric::recipients, 2);
    Claim dry_cap = claim("cap", Metric::recipients, 3, Role::capped);
    dry_door.dry_run = dry_cap.dry_run = true;
    const StoreOutcome outcome = it.store.apply(message({tally, dry_door, dry_cap}, 4));
    BOOST_TEST(outcome.groups[0].passed == 4U);
    BOOST_TEST((!outcome.claims[0].shortfall && outcome.claims[1].shortfall && outcome.claims[2].shortfall));
    BOOST_TEST(look(it.store, tally).used.recipients == 4U);
    BOOST_TEST(look(it.store, dry_door).used.recipients == 2U);
    BOOST_TEST(look(it.store, dry_cap).used.recipients == 3U);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(refunds_a_charge_from_its_own_slot_and_no_other, Store, Stores) {
    Store it;
    const Claim nine = claim("k", Metric::count, 9);
    const StoreOutcome first = it.store.apply(message({nine}));
    const Charge charge{nine.counter, first.now, nine.window.precision, first.claims[0].cost};
    it.now += 30s;
    it.store.apply(message({nine}, 5));
    it.store.refund({charge});
    BOOST_TEST((look(it.store, nine).used == Amounts{1, 5, 100, 500}));
    it.now += 31s;
    BOOST_TEST(look(it.store, nine).used.count == 1U);
    it.store.refund({charge});
    BOOST_TEST(look(it.store, nine).used.count == 1U);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(keeps_new_mail_behind_a_backlog_flag_until_the_backlog_has_drained, Store, Stores) {
    Store it;
    Claim paced = claim("k", Metric::size, 1000, Role::paced);
    it.store.apply(message({paced}, 1, 500));
    BOOST_TEST(passed(it.store, arriving(message({paced}, 1, 900), it.now)) == 0U);
    BOOST_TEST(passed(it.store, arriving(message({paced}), it.now + 1us)) == 0U);

    Claim oldest = paced;
    oldest.has_turn = true;
    BOOST_TEST(passed(it.store, message({oldest})) == 1U);
    it.store.clear_backlog_flags({{paced.counter, it.now}});
    BOOST_TEST(look(it.store, paced).flagged);
    it.store.clear_backlog_flags({{paced.counter, it.now + 1us}});
    BOOST_TEST(passed(it.store, message({paced})) == 1U);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lets_a_backlog_flag_lapse_unless_it_is_renewed, Store, Stores) {
    Store it;
    const Claim paced = claim("k", Metric::size, 1000, Role::paced);
    it.store.apply(message({paced}, 1, 500));
    it.store.apply(arriving(message({paced}, 1, 900), it.now));
    it.now += backlog_flag_grace - 1s;
    it.store.renew_backlog_flags({paced.counter});
    it.now += backlog_flag_grace - 1s;
    BOOST_TEST(passed(it.store, arriving(message({paced}), it.now)) == 0U);
    it.now += 1s;
    BOOST_TEST(passed(it.store, message({paced})) == 1U);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(keeps_the_backlog_flag_of_queued_mail_until_after_there_is_room, Store, Stores) {
    Store it;
    const Claim paced = claim("k", Metric::count, 1, Role::paced);
    it.store.apply(message({paced}));
    StoreRequest request = arriving(message({paced}), it.now);
    request.queued = true;
    it.store.apply(request);
    it.now += 60s + backlog_flag_grace - 1us;
    BOOST_TEST(look(it.store, paced).flagged);
    it.now += 1us;
    BOOST_TEST(!look(it.store, paced).flagged);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(leaves_no_backlog_flag_for_mail_that_something_else_holds_too, Store, Stores) {
    Store it;
    const Claim paced = claim("paced", Metric::count, 1, Role::paced);
    const StoreRequest request = arriving(message({paced, claim("capped", Metric::count, 1, Role::capped)}), it.now);
    it.store.apply(request);
    BOOST_TEST(it.store.apply(request).groups[0].blockers.size() == 2U);
    BOOST_TEST(!look(it.store, paced).flagged);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(lists_its_counters_and_resets_one_but_for_its_backlog_flag, Store, Stores) {
    Store it;
    Claim paced = claim("paced", Metric::count, 1, Role::paced);
    paced.counter.key = "sender:\"a %41\"@é.example";
    for (int i = 0; i < 2; ++i) it.store.apply(arriving(message({paced}), it.now));
    std::set<CounterId> listed;
    for (CounterPage page = it.store.scan(0);; page = it.store.scan(page.next)) {
        listed.insert(page.counters.begin(), page.counters.end());
        if (page.next == 0) break;
    }
    BOOST_TEST((listed == std::set{paced.counter}));
    it.store.reset({paced.counter});
    BOOST_TEST(look(it.store, paced).used.count == 0U);
    BOOST_TEST(look(it.store, paced).flagged);
}

BOOST_AUTO_TEST_CASE_TEMPLATE(admits_exactly_n_between_many_threads, Store, Stores) {
    Store it;
    const Claim shared = claim("shared", Metric::count, 1000);
    std::atomic<unsigned> admitted = 0;
    {
        std::vector<std::jthread> threads(8);
        for (std::size_t i = 0; i < threads.size(); ++i)
            threads[i] = std::jthread([&, own = claim(std::to_string(i), Metric::count, 200)] {
                for (int n = 0; n < 400; ++n) admitted += passed(it.store, message({own, shared}));
            });
    }
    std::uint64_t charged = 0;
    for (int i = 0; i < 8; ++i) charged += look(it.store, claim(std::to_string(i), Metric::count, 200)).used.count;
    BOOST_TEST(admitted == 1000U);
    BOOST_TEST(charged == 1000U);
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
