#include "limiter/service/key_resolution.hpp"

#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "limiter/decision/usage.hpp"

namespace mailweir {
namespace {

using Patterns = std::vector<KeyPattern>;

// The kinds of key that the named rule counts, or that any does.
std::vector<Per> kinds_counted(const Rules& rules, const std::string& name = "") {
    std::vector<Per> kinds;
    for (const Rule& rule : rules.list)
        if (!rule.always && (name.empty() || rule.name == name)) kinds.push_back(rule.per);
    return kinds;
}

Patterns some_readings(const std::string& typed, const std::vector<Per>& kinds, const Rules& rules,
                       std::string_view wanted) {
    try {
        if (Patterns readings = readings_of(typed, kinds, rules.addresses); !readings.empty()) return readings;
    } catch (const BadValue& error) {
        throw Failure(EX_USAGE, error.what());
    }
    throw Failure(EX_USAGE, fmt::format("{} is not {}", in_quotes(typed), wanted));
}

Patterns readings_if_any(const std::string& typed, const std::vector<Per>& kinds, const Rules& rules) {
    try {
        return readings_of(typed, kinds, rules.addresses);
    } catch (const BadValue&) {
        return {};
    }
}

void require_one(const std::set<std::string>& meanings, const std::string& typed) {
    if (meanings.size() > 1)
        throw Failure(EX_USAGE, fmt::format("{} could mean {}", in_quotes(typed), fmt::join(meanings, " or ")));
}

KeyPattern only_reading(Patterns readings, const std::string& typed) {
    std::set<std::string> meanings;
    for (const KeyPattern& reading : readings) meanings.insert(reading.text());
    require_one(meanings, typed);
    return std::move(readings.front());
}

// Narrows the readings of a bare value to the keys whose counters have usage or are frozen, if there are any.
Patterns in_use(Patterns readings, const Rules& rules, CounterStore& store) {
    Patterns used;
    const auto is_used = [](const Usage& row) { return row.used > 0 || row.frozen; };
    for (const KeyPattern& reading : readings)
        if (const auto key = reading.key();
            key && readings.size() > 1 &&
            std::ranges::any_of(usage_of(rules, store, counters_of(rules, "", *key)), is_used))
            used.push_back(reading);
    return used.empty() ? readings : used;
}

KeyPattern pattern_to_freeze(const Directive& typed, const Rules& rules, CounterStore& store) {
    const std::string& text = typed.counter.key;
    // A key needs no rule to be frozen, if its kind is clear.
    std::vector<Per> kinds = kinds_counted(rules);
    kinds.push_back(Network::parse(text) ? Per{{KeyField::Kind::client}} : per_of(text));
    std::erase_if(kinds, [](const Per& per) { return !is_of_sending_side(per); });
    Patterns readings = some_readings(text, kinds, rules, "a key of the sending side, such as user:alice@example.org");
    if (!typed.in_force && readings.size() > 1)
        throw Failure(EX_USAGE, in_quotes(text) + " is not frozen; see: mailweir frozen");
    KeyPattern pattern = only_reading(in_use(std::move(readings), rules, store), text);
    for (const KeyField& field : pattern.per())
        if (const std::string why = rules.why_unknown(field); typed.in_force && !why.empty())
            throw Failure(EX_USAGE, fmt::format("{} can never match: {}", in_quotes(text), why));
    return pattern;
}

}  // namespace

const Rule& counting_rule(const Rules& rules, const std::string& name) {
    const Rule* rule = rules.find(name);
    if (rule == nullptr) throw Failure(EX_USAGE, "the running milter has no rule named " + in_quotes(name));
    if (rule->always) throw Failure(EX_USAGE, fmt::format("rule {} counts nothing", name));
    return *rule;
}

std::vector<CounterId> counters_of(const Rules& rules, const std::string& rule, const std::string& key) {
    std::vector<CounterId> counters;
    for (const Rule& other : rules.list)
        if ((rule.empty() || other.name == rule) && other.per == per_of(key)) counters.push_back({other.name, key});
    return counters;
}

bool is_broad(const KeyPattern& pattern, const Rules& rules, const std::string& rule) {
    const std::vector<Per> kinds = kinds_counted(rules, rule);
    const auto is_longer = [&](const Per& per) { return per != pattern.per() && pattern.fits(per); };
    return !pattern.key() || std::ranges::count(kinds, pattern.per()) == 0 || std::ranges::any_of(kinds, is_longer);
}

std::vector<KeyPattern> patterns_for_usage(const std::string& typed, const Rules& rules, CounterStore& store) {
    Patterns readings = in_use(readings_if_any(typed, kinds_counted(rules), rules), rules, store);
    // A word without a dot is a login rather than a domain.
    const auto is_domain = [](const KeyPattern& reading) { return reading.parts.front().field.is_domain(); };
    if (is_word(typed, "-_") && !std::ranges::all_of(readings, is_domain)) std::erase_if(readings, is_domain);
    for (const Per& per : kinds_counted(rules)) {
        // Of a bare address, it is the sender that an operator asks about.
        if (per.size() > 1 || !per.front().is_domain() || (per.front().is_of_recipient() && !readings.empty()))
            continue;
        for (const KeyPattern& address : readings_if_any(typed, {{per.front().address_field()}}, rules))
            if (address.key() && !values_in(*address.key())(per.front()).empty() &&
                std::ranges::count(readings, address) == 0)
                readings.push_back(address);
    }
    return readings.empty() ? some_readings(typed, kinds_counted(rules), rules, "a key of any rule") : readings;
}

KeyPattern pattern_for(const Directive& typed, const Rules& rules, CounterStore& store) {
    if (typed.kind == Directive::Kind::freeze) return pattern_to_freeze(typed, rules, store);
    const auto& [rule, text] = typed.counter;
    const std::string wanted = rule.empty() ? "a key of any rule" : "a key of rule " + counting_rule(rules, rule).name;
    return only_reading(in_use(some_readings(text, kinds_counted(rules, rule), rules, wanted), rules, store), text);
}

KeyPattern pattern_to_end(const Directive& typed, const Rules& rules, CounterStore& store, const Scope& scope) {
    KeyPattern pattern = pattern_for(typed, rules, store);
    if (const auto over = rules.directives->freezes_over(pattern.key().value_or(pattern.text()));
        typed.kind == Directive::Kind::freeze && !over.empty())
        throw Failure(EX_USAGE,
                      fmt::format("{} is frozen as part of {}: thaw that, or let mail go with: mailweir queue release",
                                  pattern.text(),
                                  scope.has(over.front().pattern()) ? over.front().counter.key : "a wider freeze"));
    return pattern;
}

KeyPattern key_to_approve(const std::string& typed, const Rules& rules, CounterStore& store, const Scope& scope) {
    const std::vector<Directive> freezes = directives_ended_by({.counter = {"", typed}}, rules);
    const bool is_frozen = freezes.size() == 1 && readings_if_any(typed, {freezes.front().pattern().per()}, rules) ==
                                                      std::vector{freezes.front().pattern(rules.addresses)};
    KeyPattern pattern = is_frozen ? freezes.front().pattern(rules.addresses)
                                   : pattern_to_end({.counter = {"", typed}, .in_force = true}, rules, store, scope);
    if (!pattern.key())
        throw Failure(EX_USAGE, in_quotes(typed) + " is a pattern: approve one key at a time, or thaw the pattern");
    return pattern;
}

std::vector<KeyPattern> patterns_of_owners(const std::string& typed, const Rules& rules) {
    std::vector<Per> kinds{{{KeyField::Kind::user}}, {{KeyField::Kind::sender}}};
    if (const Per named = per_of(typed); named.size() == 1 && named.front().is_domain() && is_of_sending_side(named))
        kinds.push_back(named);
    return some_readings(typed, kinds, rules, "a login or a sender, and only those have correspondents");
}

std::vector<Directive> directives_ended_by(const Directive& typed, const Rules& rules) {
    if (auto exact = rules.directives->find(typed); exact && exact->in_force && typed.counter.rule.empty())
        return {std::move(*exact)};
    const auto& [rule, text] = typed.counter;
    struct Found {
        std::vector<Directive> directives;
        std::set<std::string> meanings;
    };
    Found same;
    Found within;
    bool has_ended_before = false;
    for (const Directive& directive : rules.directives->all()) {
        if (directive.kind != typed.kind || (!rule.empty() && directive.counter.rule != rule)) continue;
        const KeyPattern own = directive.pattern();
        const std::vector<KeyPattern> readings = readings_if_any(text, {own.per()}, rules);
        if (!directive.in_force) {
            has_ended_before = has_ended_before || std::ranges::count(readings, own.text(), &KeyPattern::text) > 0;
            continue;
        }
        if (directive.counter.key == text && own.text() == text) return {directive};
        for (const KeyPattern& reading : readings) {
            const bool is_same = reading.text() == own.text();
            // One key has nothing within it, not even the freezes of longer keys that it is part of.
            if (!is_same && (reading.key() || !reading.matches_key(directive.counter.key))) continue;
            Found& found = is_same ? same : within;
            found.directives.push_back(directive);
            found.meanings.insert(reading.text());
        }
    }
    // To thaw a domain twice must not thaw a thief in it.
    const Found& found = same.directives.empty() && !has_ended_before ? within : same;
    require_one(found.meanings, text);
    return found.directives;
}

}  // namespace mailweir
