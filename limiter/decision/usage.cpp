#include "limiter/decision/usage.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "common/base/json.hpp"
#include "limiter/decision/key_limits.hpp"

namespace mailweir {
namespace {

// Kept small, since mail waits while the store works on a batch.
constexpr std::size_t counters_in_batch = 500;

// Returns the rule that counts under this name, unless it is gone or has come to count other keys.
const Rule* rule_of_counter(const Rules& rules, const CounterId& own) {
    const Rule* rule = rules.find(own.rule);
    return rule == nullptr || rule->always || rule->per != per_of(own.key) ? nullptr : rule;
}

void note_room(Usage& row, std::optional<TimePoint> room_at, TimePoint now) {
    row.full = room_at.has_value();
    row.next_free = room_at.value_or(now);
}

// Measures keys against their limits, with one read of the facts and one of the counters.
class Meter {
public:
    Meter(const Rules& rules, CounterStore& store) : rules_(rules), store_(store), now_(store.now()) {}

    // Has it measure the limits that this counter serves, or with `whole` all limits of the counter's rule and key.
    void add(const CounterId& counter, bool whole) {
        CounterId own = counter.of_rule();
        const Rule* rule = rule_of_counter(rules_, own);
        if (rule == nullptr) return;
        Wanted wanted{rules_.limits_for(*rule, own), rule->window_at(now_), whole || counter.is_of_rule(),
                      rule->counts_failures() && (whole || counter.is_of_outcomes())};
        for (const Limit& limit : wanted.limits.others()) {
            if (!limit.id.is_on_values() || (!whole && counter != own.of_distinct(limit.id.field))) continue;
            if (limit.amount == unlimited && rule->limits.find(limit.id) == unlimited) continue;
            wanted.on_values.push_back(limit.id);
        }
        if (!wanted.on_mail && !wanted.on_outcomes && wanted.on_values.empty()) return;
        keys_.push_back({rule, std::move(own), wanted.on_mail, wanted.on_outcomes});
        wanted_.push_back(std::move(wanted));
    }

    // Passes on a row for each limit, with only the figures filled in: neither its counter nor its words.
    void run(const std::function<void(const KeyUnderRule&, Usage&)>& take) {
        const std::vector<KeyFacts> facts = read_facts(keys_, store_);
        std::vector<CounterQuery> queries;
        for (std::size_t i = 0; i < keys_.size(); ++i) add_queries(i, facts[i], queries);
        CounterReadings readings = store_.read(queries);
        now_ = readings.now;
        auto reading = readings.counters.begin();
        for (std::size_t i = 0; i < keys_.size(); ++i) {
            const Rule& rule = *keys_[i].rule;
            const auto dry_run = rule.dry_run ? std::optional(reading++->window.used()) : std::nullopt;
            measure_key(i, facts[i], reading, [&](Usage& row) {
                row.dry_run = dry_run;
                if (rule.earn && wanted_[i].limits.find(row.id) != wanted_[i].given.find(row.id)) {
                    row.limit_from = "earned";
                    row.capped_until = wanted_[i].capped_until;
                }
                take(keys_[i], row);
            });
        }
    }

private:
    struct Wanted {
        LimitSet limits;
        WindowShape window;
        bool on_mail = false;
        bool on_outcomes = false;
        std::vector<LimitId> on_values;
        LimitSet given;  // under a rule with `earn`: the limits without what the key has earned
        std::optional<TimePoint> capped_until;
    };

    void add_queries(std::size_t i, const KeyFacts& facts, std::vector<CounterQuery>& queries) {
        const Rule& rule = *keys_[i].rule;
        const CounterId& own = keys_[i].counter;
        Wanted& wanted = wanted_[i];
        if (rule.earn) {
            EarnedLimits earned = earned_limits(rules_, rule, own, wanted.limits, facts.peaks, now_);
            wanted.given = std::exchange(wanted.limits, std::move(earned.limits));
            wanted.capped_until = earned.capped_until;
        }
        if (rule.dry_run) queries.push_back({own.of_dry_run(), wanted.window});
        if (wanted.on_mail) queries.push_back({own, wanted.window});
        if (wanted.on_mail && rule.reserve > 0) queries.push_back({own.of_unreserved(), wanted.window});
        for (const LimitId& id : wanted.on_values)
            queries.push_back({own.of_distinct(id.field), wanted.window, wanted.limits.find(id).value_or(unlimited)});
    }

    // Takes the key's readings in the order of add_queries().
    void measure_key(std::size_t i, const KeyFacts& facts, auto& reading, const auto& take_row) const {
        if (wanted_[i].on_mail) {
            CounterReadings::OfCounter& own = *reading++;
            if (keys_[i].rule->reserve > 0) own.flagged = reading++->flagged || own.flagged;
            measure_mail(i, facts, own, take_row);
        }
        for (const LimitId& id : wanted_[i].on_values) {
            Usage row{.id = id,
                      .used = reading->values,
                      .limit = wanted_[i].limits.find(id).value_or(unlimited),
                      .waiting = reading->flagged};
            note_room(row, reading++->room_at, now_);
            take_row(row);
        }
        if (!wanted_[i].on_outcomes) return;
        for (const auto& [limit, used, ends] : check_outcomes(*keys_[i].rule, wanted_[i].limits, facts.outcomes)) {
            Usage row{.id = limit.id, .outcomes = facts.outcomes.all(), .used = used, .limit = limit.amount};
            note_room(row, ends, now_);
            take_row(row);
        }
    }

    void measure_mail(std::size_t i, const KeyFacts& facts, const CounterReadings::OfCounter& reading,
                      const auto& take_row) const {
        const Amounts full = wanted_[i].limits.on_mail();
        const LoweredLimits lowered = lowered_limits(rules_, keys_[i], full, facts);
        for (const Metric metric : all_metrics) {
            if (full[metric] == unlimited && keys_[i].rule->limits[metric] == unlimited) continue;
            Usage row{.id = LimitId::of(metric),
                      .used = reading.window.used()[metric],
                      .limit = lowered.backed_off[metric],
                      .waiting = reading.flagged};
            if (lowered.until_full && lowered.ramped[metric] != full[metric])
                row.ramp_ends = now_ + *lowered.until_full;
            if (facts.step && lowered.ramped[metric] != full[metric]) row.ramp_step = facts.step->number + 1;
            if (row.limit != lowered.ramped[metric]) row.backed_off_from = lowered.ramped[metric];
            const auto obstacle = reading.window.obstacle_to(metric, row.limit);
            note_room(row, obstacle ? std::optional(wanted_[i].window.lapse_of(*obstacle)) : std::nullopt, now_);
            take_row(row);
        }
    }

    const Rules& rules_;
    CounterStore& store_;
    TimePoint now_;
    std::vector<KeyUnderRule> keys_;
    std::vector<Wanted> wanted_;  // for each key
};

void measure(const Rules& rules, CounterStore& store, std::span<const CounterId> counters, bool whole,
             const std::function<void(const KeyUnderRule&, Usage&)>& take) {
    for (std::size_t first = 0; first < counters.size(); first += counters_in_batch) {
        Meter meter(rules, store);
        for (const CounterId& counter : counters.subspan(first, std::min(counters_in_batch, counters.size() - first)))
            meter.add(counter, whole);
        meter.run(take);
    }
}

// Fills in what a reader needs beside the figures.
void add_words(const Rules& rules, Usage& row, TimePoint now) {
    const Rule& rule = *rules.find(row.counter.rule);
    if (row.limit_from != "earned") row.limit_from = rules.origin_of_limit(rule, row.counter, row.id);
    row.reserve = row.id.is_on_mail() && row.limit != unlimited ? rule.reserve : 0;
    row.paces = rule.paces();
    row.period = rule.period.text();
    row.period_ends = rule.window_at(now).boundary;
    row.frozen = !rules.directives->freezes_over(row.counter.key).empty();
}

}  // namespace

void describe(const KeyUser& user, JsonFields& fields) {
    fields.add("owner", user.owner, "The login, or without one the sender");
    fields.add("script", null_if_empty(user.script), "As PHP has named it");
    fields.add("recipients", user.recipients);
}

std::string KeyUser::text() const {
    return fmt::format("{}{}: {}", owner, script.empty() ? "" : " (PHP script " + script + ')',
                       counted(recipients, "recipient"));
}

std::string Usage::text() const {
    if (period == "message")
        return limit == unlimited ? "no limit on a message's " + id.name()
                                  : "at most " + id.in_words(limit) + " in one message";
    if (id.is_on_values() && limit == unlimited) return fmt::format("no limit on {}, so it is not counted", id.name());
    const std::string within = period_ends ? "this " + period : period;
    if (outcomes)
        return fmt::format("{}{} in {}, with {}", id.in_words(used),
                           id.kind == LimitKind::deferrals ? "" : fmt::format(" of {}", *outcomes), within,
                           limit == unlimited ? "no limit" : "a limit of " + id.format_amount(limit));
    if (limit == unlimited) return fmt::format("{} in {}, with no limit", id.in_words(used), within);
    return fmt::format("{} of {} in {}", id.format_amount(used), id.in_words(limit), within);
}

std::vector<Usage> usage_of(const Rules& rules, CounterStore& store, std::span<const CounterId> counters) {
    std::set<CounterId> seen;
    std::vector<CounterId> own;
    for (const CounterId& counter : counters)
        if (seen.insert(counter.of_rule()).second) own.push_back(counter.of_rule());
    std::vector<Usage> usage;
    const TimePoint now = store.now();
    measure(rules, store, own, true, [&](const KeyUnderRule& key, Usage& row) {
        row.counter = key.counter;
        add_words(rules, usage.emplace_back(std::move(row)), now);
    });
    return usage;
}

std::vector<Usage> fullest_of(const Rules& rules, CounterStore& store, std::span<const CounterId> counters,
                              std::size_t most) {
    std::vector<Usage> fullest;
    std::optional<Usage> last;  // of the fullest so far, once there are enough of them
    measure(rules, store, counters, false, [&](const KeyUnderRule& key, Usage& row) {
        if (row.used == 0 ||
            (last && (row.share() != last->share() ? row.share() < last->share() : key.counter > last->counter)))
            return;
        row.counter = key.counter;
        fullest.push_back(std::move(row));
        if (fullest.size() < 4 * most) return;
        keep_fullest(fullest, most);
        if (fullest.size() == most) last = fullest.back();
    });
    keep_fullest(fullest, most);
    for (Usage& row : fullest) add_words(rules, row, store.now());
    return fullest;
}

std::vector<CounterId> counters_over(const Rules& rules, const std::string& key) {
    const ValueOfField value_of = values_in(key);
    std::vector<CounterId> counters;
    for (const Rule& rule : rules.list)
        if (auto counted = key_of(rule.per, value_of); counted && !rule.always && rule.may_apply_to(value_of))
            counters.push_back({rule.name, std::move(*counted)});
    std::ranges::stable_partition(counters, [&](const CounterId& counter) { return counter.key == key; });
    return counters;
}

void keep_fullest(std::vector<Usage>& usage, std::size_t counters) {
    std::ranges::stable_sort(usage, [](const Usage& a, const Usage& b) {
        return a.share() != b.share() ? a.share() > b.share() : a.counter < b.counter;
    });
    std::set<CounterId> kept;
    std::vector<Usage> fullest;
    for (Usage& row : usage)
        if (row.used > 0 && kept.size() < counters && kept.insert(row.counter).second)
            fullest.push_back(std::move(row));
    usage = std::move(fullest);
}

}  // namespace mailweir
