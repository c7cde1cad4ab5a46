#include "limiter/service/foreign_use.hpp"

#include "common/mail/address.hpp"

namespace mailweir {
namespace {

CounterQuery mark_of(const Rules& rules, const Rule& rule, const std::string& key) {
    const Duration length = 2 * rule.period.length + (rule.quarantines() ? rules.lifetime : Duration());
    return {{"(foreign)/" + rule.name, key}, {length, length / 4}};
}

}  // namespace

bool is_open_to_any_login(const Per& per) {
    const auto has = [&](KeyField::Kind kind) {
        return std::ranges::any_of(
            per, [&](const KeyField& field) { return field.descriptor().domain_of.value_or(field.kind) == kind; });
    };
    return has(KeyField::Kind::sender) && !has(KeyField::Kind::user);
}

void ForeignUse::note(const Rules& rules, const Verdict& verdict, const Message& message, CounterStore& store) {
    const auto is_open = [](const Rule& rule) { return rule.has_counters() && is_open_to_any_login(rule.per); };
    if (message.user.empty() || std::ranges::none_of(rules.list, is_open)) return;
    if (const Origin origin(message, rules.addresses); domain_of(origin.user) == domain_of(origin.sender)) return;

    StoreRequest request;
    const auto mark = [&](const CounterId& counter) {
        const Rule* rule = rules.find(counter.rule_name());
        if (rule == nullptr || !is_open(*rule) || !is_due(counter.of_rule(), rule->period.length, store.now())) return;
        const CounterQuery place = mark_of(rules, *rule, counter.key);
        request.claims.push_back(
            {.counter = place.counter, .window = place.window, .role = Claim::Role::meter, .recipients = 1});
    };
    for (const Receipt& receipt : verdict.receipts) mark(receipt.charge.counter);
    for (const DryRun& dry_run : verdict.dry_runs) mark(dry_run.counter);
    for (const HeldRecipients& held : verdict.held)
        for (const Hold& hold : held.holds) mark({hold.rule, hold.key});
    try {
        if (!request.claims.empty()) store.apply(request);
    } catch (const StoreUnavailable&) {
        const std::scoped_lock lock(mutex_);
        marked_.clear();  // the next mail marks it
    }
}

bool ForeignUse::is_due(const CounterId& counter, Duration period, TimePoint now) {
    constexpr std::size_t max_remembered = 10'000;
    const std::scoped_lock lock(mutex_);
    if (marked_.size() > max_remembered) marked_.clear();
    TimePoint& marked = marked_[counter];
    if (marked <= now && now < marked + period) return false;
    marked = now;
    return true;
}

std::set<CounterId> ForeignUse::among(const Rules& rules, const std::set<CounterId>& counters, CounterStore& store) {
    std::vector<CounterId> open;
    std::vector<CounterQuery> marks;
    for (const CounterId& counter : counters) {
        const Rule* rule = rules.find(counter.rule);
        if (rule == nullptr || !rule->has_counters() || !is_open_to_any_login(rule->per)) continue;
        open.push_back(counter);
        marks.push_back(mark_of(rules, *rule, counter.key));
    }
    if (open.empty()) return {};
    const CounterReadings readings = store.read(marks);
    std::set<CounterId> marked;
    for (std::size_t i = 0; i < open.size(); ++i)
        if (readings.in_doubt || !readings.counters[i].window.empty()) marked.insert(open[i]);
    return marked;
}

}  // namespace mailweir
