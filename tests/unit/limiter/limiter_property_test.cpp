#include "limiter/decision/decide.hpp"
#include "tests/unit/support/any.hpp"
#include "tests/unit/support/stores.hpp"

namespace mailweir::test {
BOOST_AUTO_TEST_SUITE(against_a_list_of_timestamps)

// Every charge with its exact time, and no slots.
class NaiveCounters {
public:
    void add(const CounterId& counter, TimePoint at, const Amounts& cost) { charges_[counter].emplace_back(at, cost); }

    // Whether the cost fits, if charges count for that long.
    bool fits(const Rule& rule, const CounterId& counter, const Amounts& cost, TimePoint now, Duration counting_for) {
        Amounts sum = cost;
        for (const auto& [at, amounts] : charges_[counter])
            if (at + counting_for > now) sum += amounts;
        return std::ranges::all_of(all_metrics, [&](Metric metric) { return sum[metric] <= rule.limits[metric]; });
    }

private:
    std::map<CounterId, std::vector<std::pair<TimePoint, Amounts>>> charges_;
};

Rule any_rule(int number) {
    Rule made{.name = std::to_string(number)};
    made.per = {KeyField::parse(*rc::gen::element("sender", "recipient_domain", "global"))};
    made.period.length = std::chrono::seconds(any_between(1, 20));
    made.period.precision = made.period.length / *rc::gen::element(1, 7, 60);
    made.action = *rc::gen::element(Action::tempfail, Action::reject, Action::quarantine);
    made.hold = HoldKind::manual;
    for (const Metric metric : all_metrics)
        if (any_between(0, 1) == 1)
            made.limits.set(LimitId::of(metric),
                            LimitId::of(metric).is_in_bytes() ? any_between(50U, 400U) : any_between(1U, 8U));
    return made;
}

Message any_message() {
    Texts recipients(any_between(1U, 4U));
    for (std::size_t i = 0; i < recipients.size(); ++i)
        recipients[i] = fmt::format("r{}@d{}.example", i, any_between(0, 1));
    return mail(fmt::format("s{}@example.org", any_between(0, 1)), recipients, any_between(1U, 50U));
}

CounterId counter_for(const Rule& rule, const Message& message, std::uint32_t recipient) {
    const std::string field = rule.per[0].name();
    if (field == "global") return {rule.name, field};
    return {rule.name, field + ':' + (field == "sender" ? message.sender : message.recipients[recipient].substr(3))};
}

std::map<CounterId, Amounts> costs_of(const Rule& rule, const Message& message, const RecipientSet& recipients) {
    std::map<CounterId, Amounts> costs;
    for (const std::uint32_t recipient : recipients) {
        Amounts& cost = costs[counter_for(rule, message, recipient)];
        cost = {1, cost.recipients + 1, message.size, cost.total_size + message.size};
    }
    return costs;
}

// Whether one of the rules might lack room for these recipients, given that room may come back one slot late.
bool may_lack_room(NaiveCounters& naive, const Rules& rules, bool doors, const Message& message,
                   const RecipientSet& recipients, TimePoint now) {
    for (const Rule& rule : rules.list)
        for (const auto& [counter, cost] : costs_of(rule, message, recipients))
            if (rule.refuses() == doors &&
                !naive.fits(rule, counter, cost, now, rule.period.length + rule.period.precision))
                return true;
    return false;
}

void check_verdict(NaiveCounters& naive, const Rules& rules, const Message& message, const Verdict& verdict,
                   TimePoint now) {
    const RecipientSet all = first_recipients(message.recipients.size());
    const RecipientSet passed = without(all, verdict.all_held());
    if (verdict.refusal) {
        RC_ASSERT(may_lack_room(naive, rules, true, message, all, now));
        return;
    }
    for (const std::uint32_t held : verdict.all_held())
        RC_ASSERT(may_lack_room(naive, rules, false, message, joined(passed, {held}), now));
    for (const Rule& rule : rules.list)
        for (const auto& [counter, cost] : costs_of(rule, message, rule.refuses() ? all : passed))
            RC_ASSERT(naive.fits(rule, counter, cost, now, rule.period.length));
}

// The list is charged for admitted mail alone, and for all its rules. Had the limiter charged anything else, it would
// later refuse what the list has room for; had it charged less, it would admit what the list has no room for.
BOOST_AUTO_TEST_CASE_TEMPLATE(limits_are_exact_and_charges_are_all_or_nothing, Store, Stores) {
    BOOST_TEST(rc::check([] {
        Store it;
        NaiveCounters naive;
        Rules rules;
        for (int i = any_between(1, 4); i > 0; --i) rules.list.push_back(any_rule(i));
        for (int step = 0; step < 40; ++step) {
            it.now += *rc::gen::element<Duration>(0s, 1us, 333ms, 1s, 3s);
            const Message message = any_message();
            const Verdict verdict = decide(rules, message, it.store, it.now);
            check_verdict(naive, rules, message, verdict, it.now);
            if (verdict.refusal) continue;
            if (any_between(0, 9) == 0) {
                take_back(verdict, it.store);
                continue;
            }
            const RecipientSet all = first_recipients(message.recipients.size());
            for (const Rule& rule : rules.list)
                for (const auto& [counter, cost] :
                     costs_of(rule, message, rule.refuses() ? all : without(all, verdict.all_held())))
                    naive.add(counter, it.now, cost);
        }
    }));
}

BOOST_AUTO_TEST_SUITE_END()
}  // namespace mailweir::test
