#include "config/rules/limit_reader.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace mailweir {
namespace {

std::uint64_t read_amount(const Value& value, const LimitId& id) {
    if (value.is_word("unlimited")) return unlimited;
    if (id.is_in_percent())
        return value.with_location([&] { return id.parse_amount(value.text_or_number("a share")); });
    const std::uint64_t amount = id.is_in_bytes() ? value.size() : value.number(0, id.descriptor().highest);
    if (amount == 0)
        value.fail(
            R"(a limit of 0 is ambiguous: to stop all matching mail write always = true, and for no limit "unlimited")");
    return amount;
}

// Calls `visit` with each limit that the table sets, and the value that sets it.
void for_each_limit(const Table& table, const std::function<void(const Limit&, const Value&)>& visit) {
    for (const LimitDescriptor& descriptor : limit_descriptors) {
        const auto value = table[descriptor.name];
        if (!value) continue;
        LimitId id{descriptor.kind};
        if (!id.is_on_values()) {
            visit({id, read_amount(*value, id)}, *value);
            continue;
        }
        if (value->entries().empty()) value->fail("it is empty; write limits such as { network = 3 }");
        for (const Value& entry : value->entries()) {
            id.field = entry.with_location([&] { return KeyField::parse(entry.name()).name(); });
            visit({id, read_amount(entry, id)}, entry);
        }
    }
}

void add_distinct_field(const KeyField& field, const Value& entry, Rule& rule) {
    const auto is_settled_by = [&](const KeyField& part) {
        const bool follows_from_client = field.is_network() || field.is_location();
        return part == field || part == field.address_field() ||
               (part.kind == KeyField::Kind::client && follows_from_client) ||
               (part.is_of_recipient() && field.kind == KeyField::Kind::provider);
    };
    if (field.kind == KeyField::Kind::global || std::ranges::any_of(rule.per, is_settled_by))
        entry.fail("a key of this rule has only one, so the limit could never be reached");
    if (std::ranges::count(rule.distinct, field) > 0) entry.fail("it is set twice");
    rule.distinct.push_back(field);
}

// Returns the rule's limits, with those replaced that the override sets.
LimitSet read_override(const Value& value, const Rule& rule) {
    LimitSet limits = rule.limits;
    if (value.is_word("unlimited")) {
        limits.lift_all();
        return limits;
    }
    if (!value.is_table()) value.fail(R"(expected limits such as { count = 500 }, or "unlimited")");
    for_each_limit(value.table(limit_kind_names()), [&](const Limit& limit, const Value& place) {
        if (const std::string why = rule.why_not_overridden(limit.id); !why.empty()) place.fail(why);
        limits.set(limit.id, limit.amount);
    });
    return limits;
}

void read_overrides(const Value& overrides, Rule& rule, const AddressOptions& options) {
    std::vector<Value> entries = overrides.entries();
    std::ranges::stable_partition(entries, [](const Value& value) { return !ListReader::names_file(value.name()); });
    for (const Value& value : entries) {
        const LimitSet limits = read_override(value, rule);
        const bool is_file = ListReader::names_file(value.name());
        if (is_file) rule.overrides.begin_files();
        const std::string who = ListReader::read_item(
            value, value.name(), [&](std::string_view item) { rule.overrides.add(item, limits, rule.per, options); });
        rule.overrides.describe(is_file ? "each key " + who : who, limits);
    }
}

}  // namespace

void read_limits(const Value& whole, const Table& table, Rule& rule, const AddressOptions& options, ListReader& lists) {
    if (const auto source = table["override_from"]) rule.override_from = lists.source_named(*source, source->text());
    for_each_limit(table, [&](const Limit& limit, const Value& place) {
        if (limit.id.is_on_values()) add_distinct_field(KeyField::parse(limit.id.field), place, rule);
        rule.limits.set(limit.id, limit.amount);
    });
    if (const auto least = table["min_deliveries"]) {
        if (!table["failure_share"] && !table["complaint_share"])
            least->fail("it is only for failure_share and complaint_share");
        rule.min_deliveries = least->number(1, highest_count);
    }
    if (rule.limits == LimitSet() && rule.override_from.empty())
        whole.fail(fmt::format("{} needs a limit: one of {}", rule.name, fmt::join(limit_kind_names(), ", ")));
    if (const auto overrides = table["override"]) read_overrides(*overrides, rule, options);
}

}  // namespace mailweir
