#include "config/limit_reader.hpp"

#include <algorithm>

#include <fmt/format.h>

namespace mailweir {
namespace {

std::uint64_t read_limit(const Value& value, bool in_bytes, std::uint64_t most) {
    if (value.is_word("unlimited")) return unlimited;
    const std::uint64_t limit = in_bytes ? value.size() : value.number(0, most);
    if (limit == 0)
        value.fail(
            R"(a limit of 0 is ambiguous: to stop all matching mail write always = true, and for no limit "unlimited")");
    return limit;
}

// Returns `limits`, with those replaced that the table sets.
Amounts read_amounts(const Table& table, Amounts limits) {
    for (const Metric metric : all_metrics)
        if (const auto value = table[name_of(metric)])
            limits[metric] = read_limit(*value, is_in_bytes(metric), highest_count);
    return limits;
}

KeyField field_of(const Value& entry) {
    return entry.with_location([&] { return KeyField::parse(entry.name()); });
}

void read_distinct(const Value& value, Rule& rule) {
    for (const Value& entry : value.entries()) {
        const KeyField field = field_of(entry);
        const auto is_settled_by = [&](const KeyField& part) {
            const bool follows_from_client = field.is_network() || field.is_location();
            return part == field || part == field.address_field() ||
                   (part.kind == KeyField::Kind::client && follows_from_client) ||
                   (part.is_of_recipient() && field.kind == KeyField::Kind::provider);
        };
        if (field.kind == KeyField::Kind::global || std::ranges::any_of(rule.per, is_settled_by))
            entry.fail("a key of this rule has only one, so the limit could never be reached");
        if (!rule.distinct_limits.emplace(field.name(), read_limit(entry, false, highest_distinct)).second)
            entry.fail("it is set twice");
        rule.distinct.push_back(field);
    }
    if (rule.distinct.empty()) value.fail("it is empty; write limits such as { network = 3 }");
}

// Returns `limits`, with those added or replaced that the table sets.
FailureLimits read_failure_limits(const Table& table, FailureLimits limits) {
    for (const std::string_view name : failure_limit_names)
        if (const auto value = table[name])
            limits[std::string(name)] =
                value->with_location([&] { return parse_failure_limit(name, value->text_or_number("a limit")); });
    return limits;
}

Limits read_override(const Value& value, const Rule& rule) {
    Limits limits{no_limits, rule.distinct_limits, rule.failure_limits};
    if (value.is_word("unlimited")) {
        for (auto& [field, limit] : limits.distinct) limit = unlimited;
        for (auto& [name, limit] : limits.failures) limit = unlimited;
        return limits;
    }
    if (!value.is_table()) value.fail(R"(expected limits such as { count = 500 }, or "unlimited")");
    const Table table =
        value.table({"count", "recipients", "size", "total_size", "distinct", "failures", "failure_share"});
    if (const auto count = table["count"]; count && rule.period.is_message())
        count->fail("a rule on one message has no count");
    limits.amounts = read_amounts(table, rule.limits);
    limits.failures = read_failure_limits(table, rule.failure_limits);
    for (const auto& [name, limit] : limits.failures)
        if (!rule.failure_limits.contains(name))
            table[name]->fail(R"(the rule itself must have it too, if only as "unlimited")");
    const auto distinct = table["distinct"];
    for (const Value& entry : distinct ? distinct->entries() : std::vector<Value>()) {
        const auto limit = limits.distinct.find(field_of(entry).name());
        if (limit == limits.distinct.end())
            entry.fail(R"(the rule's own distinct must name it too, if only as "unlimited")");
        limit->second = read_limit(entry, false, highest_distinct);
    }
    return limits;
}

void read_overrides(const Value& overrides, Rule& rule, const AddressOptions& options) {
    std::vector<Value> entries = overrides.entries();
    std::ranges::stable_partition(entries, [](const Value& value) { return !ListReader::names_file(value.name()); });
    for (const Value& value : entries) {
        const Limits limits = read_override(value, rule);
        const bool is_file = ListReader::names_file(value.name());
        if (is_file) rule.overrides.begin_files();
        const std::string who = ListReader::read_item(
            value, value.name(), [&](std::string_view item) { rule.overrides.add(item, limits, rule.per, options); });
        rule.overrides.describe(is_file ? "each key " + who : who, limits);
    }
}

}  // namespace

void read_limits(const Value& whole, const Table& table, Rule& rule, const AddressOptions& options, ListReader& lists) {
    const auto distinct = table["distinct"];
    if (const auto source = table["override_from"]) rule.override_from = lists.source_named(*source, source->text());
    rule.failure_limits = read_failure_limits(table, {});
    if (const auto least = table["min_deliveries"]) {
        if (!table["failure_share"]) least->fail("it is only for failure_share");
        rule.min_deliveries = least->number(1, highest_count);
    }
    if (!distinct && rule.override_from.empty() && !rule.counts_failures() &&
        std::ranges::none_of(all_metrics, [&](Metric metric) { return table[name_of(metric)].has_value(); }))
        whole.fail(rule.name +
                   " needs a limit: count, recipients, size, total_size, distinct, failures or failure_share");
    rule.limits = read_amounts(table, no_limits);
    if (distinct) read_distinct(*distinct, rule);
    if (const auto overrides = table["override"]) read_overrides(*overrides, rule, options);
}

}  // namespace mailweir
