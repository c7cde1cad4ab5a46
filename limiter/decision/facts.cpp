#include "limiter/decision/facts.hpp"

namespace mailweir {
namespace {

// The time of a key's first mail is the date of the newest charge on its counter. Once the longest ramp is over, a
// charge that is dated back by that ramp renews the counter each month. So a key starts again only after a year or two
// without mail.
constexpr Duration longest_ramp = std::chrono::days(366);
constexpr Duration first_mail_renewal = std::chrono::days(30);
constexpr WindowShape first_mail_window{2 * longest_ramp + first_mail_renewal, std::chrono::seconds(1)};

void set_age(KeyFacts& facts, const CounterId& counter, const Window& window, TimePoint now) {
    facts.age = window.empty() ? Duration() : std::max(now - window.last_charge(), Duration());
    Claim record{counter, first_mail_window, no_limits, Claim::Role::meter, 1};
    if (window.empty())
        record.limits.count = 1;  // another node may be first
    else if (facts.age > longest_ramp + first_mail_renewal)
        record.happened = now - longest_ramp;
    else
        return;
    facts.age_record = std::move(record);
}

void add_peak_queries(const KeyUnderRule& key, const Earning& earning, std::vector<CounterQuery>& queries) {
    queries.push_back(earning_query_of(*key.rule));
    for (CounterId& counter : peak_counters_of(*key.rule, key.counter))
        queries.push_back({std::move(counter), peak_window_of(earning)});
}

KeyPeaks take_peaks(const Rule& rule, CounterReadings& readings, std::size_t& query) {
    KeyPeaks peaks{.of_rule = std::move(readings.counters[query++].window), .in_doubt = readings.in_doubt};
    while (peaks.windows.size() <= rule.limits.others().size())
        peaks.windows.push_back(std::move(readings.counters[query++].window));
    return peaks;
}

Outcomes take_outcomes(const Rule& rule, TimePoint now, CounterReadings& readings, std::size_t& query) {
    Outcomes outcomes{.shape = rule.window_at(now)};
    for (const OutcomeKind kind : rule.outcomes_counted())
        outcomes.windows[kind] = std::move(readings.counters[query++].window);
    return outcomes;
}

// read_facts() takes the readings in this order.
void add_fact_queries(const KeyUnderRule& key, TimePoint now, std::vector<CounterQuery>& queries) {
    if (key.needs_age()) queries.push_back({key.counter.of_first_mail(), first_mail_window});
    if (key.needs_step()) queries.push_back(ramp_step_query(key.counter));
    if (key.needs_outcomes())
        for (const OutcomeKind kind : key.rule->outcomes_counted())
            queries.push_back({key.counter.of_outcomes(kind), key.rule->window_at(now)});
    if (key.rule->earn) add_peak_queries(key, *key.rule->earn, queries);
    if (key.owner.empty()) return;
    queries.push_back({key.counter.of_unreserved(), key.rule->window_at(now)});
    queries.push_back({key.counter.of_reserve(key.owner), key.rule->window_at(now)});
}

}  // namespace

std::vector<KeyFacts> read_facts(std::span<const KeyUnderRule> keys, CounterStore& store) {
    const TimePoint now = store.now();
    std::vector<CounterQuery> queries;
    for (const KeyUnderRule& key : keys) add_fact_queries(key, now, queries);
    std::vector<KeyFacts> facts(keys.size());
    if (queries.empty()) return facts;

    CounterReadings readings = store.read(queries);
    for (std::size_t i = 0, query = 0; i < keys.size(); ++i) {
        if (keys[i].needs_age()) {
            if (!readings.in_doubt)
                set_age(facts[i], queries[query].counter, readings.counters[query].window, readings.now);
            ++query;
        }
        if (keys[i].needs_step()) {
            if (!readings.in_doubt)
                facts[i].step = ramp_step_in(readings.counters[query].window, *keys[i].rule, readings.now);
            ++query;
        }
        if (keys[i].needs_outcomes()) facts[i].outcomes = take_outcomes(*keys[i].rule, now, readings, query);
        if (keys[i].rule->earn) facts[i].peaks = take_peaks(*keys[i].rule, readings, query);
        if (keys[i].owner.empty()) continue;
        for (KeyFacts::Counter* counter : {&facts[i].unreserved, &facts[i].reserve_of_owner}) {
            *counter = {readings.counters[query].window.used(), readings.counters[query].flagged};
            ++query;
        }
    }
    return facts;
}

}  // namespace mailweir
