// Nodes come to agree on an override, whatever they have missed; and many freezes come in pages.
#include "common/control/call.hpp"
#include "limiter/service/key_command_handler.hpp"
#include "tests/unit/support/limiter_fixture.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(sets_of_directives)

constexpr TimePoint first_order(std::chrono::days(20'000));

void set_count(Directives& node, std::uint64_t count, Duration at, std::optional<Duration> lasting = {}) {
    Directive override{.kind = Directive::Kind::override, .counter = {"r", "user:al"}, .in_force = count > 0};
    override.limits.set({LimitKind::count}, count);
    if (lasting) override.until = first_order + at + *lasting;
    node.order(override, first_order + at);
}

std::uint64_t count_on(Directives& node, Duration at) {
    node.end_lapsed(first_order + at);
    return node.in_force().empty() ? 0 : node.in_force().front().limits[Metric::count];
}

void tell_each_other(Directives& one, Directives& other) {
    one.merge(other.all());
    other.merge(one.all());
}

BOOST_AUTO_TEST_CASE(a_raise_on_a_node_that_has_missed_the_permanent_override_does_not_lose_it) {
    for (const bool raiser_learns_first : {true, false}) {
        Directives setter;
        Directives raiser;
        set_count(setter, 100, 0s);
        set_count(raiser, 500, 1s, 1h);
        raiser_learns_first ? tell_each_other(raiser, setter) : tell_each_other(setter, raiser);
        BOOST_TEST((count_on(setter, 1min) == 500U && count_on(raiser, 1min) == 500U));
        BOOST_TEST((count_on(setter, 2h) == 100U && count_on(raiser, 2h) == 100U));
    }
}

BOOST_AUTO_TEST_CASE(a_node_that_has_missed_the_end_of_a_permanent_override_does_not_bring_it_back) {
    Directives up;
    Directives down;
    set_count(up, 100, 0s);
    tell_each_other(up, down);
    set_count(up, 0, 1s);
    set_count(up, 500, 2s, 1h);
    tell_each_other(up, down);
    BOOST_TEST((count_on(up, 2h) == 0U && count_on(down, 2h) == 0U));
}

BOOST_AUTO_TEST_CASE(an_order_during_a_raise_beats_the_override_that_returns_on_a_node_that_has_missed_it) {
    Directives up;
    Directives down;
    set_count(up, 100, 0s);
    set_count(up, 500, 1s, 1h);
    tell_each_other(up, down);
    set_count(up, 50, 2s);
    BOOST_TEST(count_on(down, 2h) == 100U);
    tell_each_other(up, down);
    BOOST_TEST((count_on(up, 2h) == 50U && count_on(down, 2h) == 50U));
}

BOOST_FIXTURE_TEST_CASE(freezes_with_much_evidence_come_in_pages_that_add_up, InMemory) {
    Limiter limiter(config_of("").rules, store);
    std::vector<Directive> freezes;
    for (int number = 0; number < 100; ++number)
        freezes.push_back({.counter = {"r", fmt::format("user:{}", number)},
                           .changed = now,
                           .in_force = true,
                           .evidence = FreezeEvidence{.subjects = {std::string(10'000, '\x01')}}});
    limiter.rules()->directives->merge(freezes);
    KeyCommandHandler commands(limiter, [this] { return now; }, {});
    ControlHandlers handlers;
    commands.add_handlers(handlers);
    const auto page_after = [&](const std::string& after) {
        return unpack<DirectivePage>(handlers.find(AskDirectives::name)->second(pack(AskDirectives{.after = after})));
    };
    const DirectivePage first = page_after("");
    const DirectivePage second = page_after(first.next);
    BOOST_TEST((!first.next.empty() && second.next.empty()));
    BOOST_TEST(first.directives.size() + second.directives.size() == freezes.size());
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
