#include "sources/binding.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

void for_each_list(const std::string& source, Rules& rules,
                   const std::function<void(const KeyField&, PatternList&)>& visit) {
    for (Rule& rule : rules.list)
        for (Condition* condition : {&rule.when, &rule.exempt})
            for (const auto& [field, list] : condition->lists())
                if (std::optional<PatternList>& patterns = *list; patterns && patterns->included.contains(source))
                    visit(field, *patterns);
}

std::string use_by(const Rule& rule) {
    std::string use = rule.period.is_message() ? "caps" : "limits";
    for (const KeyField& field : rule.per) use += ' ' + field.name();
    for (const Limit& limit : rule.limits.others()) use += ' ' + limit.id.name();
    return use;
}

// Returns the limit that the column sets for the rule, if any.
std::optional<LimitId> limit_of_column(const Rule& rule, const std::string& column) {
    const auto id = LimitId::parse(column);
    return id && rule.why_not_overridden(*id).empty() ? id : std::nullopt;
}

// A spreadsheet or a database may write a whole number as 200.0 or 200,00. With three digits it may mean thousands.
std::uint64_t parse_cell(std::string_view cell, const LimitId& id) {
    if (id.is_in_percent() || equal_ignoring_case(cell, "unlimited")) return id.parse_amount(cell);
    const std::uint64_t most = id.descriptor().highest;
    std::string_view whole = cell;
    for (const std::string_view zeros : {".0", ".00", ",0", ",00"})
        if (cell.ends_with(zeros)) whole.remove_suffix(zeros.size());
    const auto mark = whole.find_last_of(".,");
    const bool may_be_thousands =
        mark != std::string_view::npos && whole.size() - mark == 4 && parse_number(whole.substr(mark + 1));
    const auto limit = id.is_in_bytes() && !may_be_thousands ? std::optional(parse_size(whole)) : parse_number(whole);
    if (!limit || *limit > most)
        throw BadValue(
            fmt::format(R"(its {} is {}, and not a whole number up to {} without separators, or "unlimited")",
                        id.name(), in_quotes(cell), most));
    if (*limit == 0)
        throw BadValue(
            fmt::format(R"(its {} is 0, which is ambiguous: leave it empty, or write "unlimited")", id.name()));
    return *limit;
}

LimitSet limits_in(std::span<const std::string> row, const std::vector<std::optional<LimitId>>& columns) {
    LimitSet limits;
    for (std::size_t i = 0; i < row.size(); ++i)
        if (const auto& id = columns[i]; id && !row[i].empty()) limits.set(*id, parse_cell(row[i], *id));
    return limits;
}

bool is_empty_column(const SourceTable& table, std::size_t column) {
    for (std::size_t i = 0; i < table.numbers.size(); ++i)
        if (!table.row(i)[column].empty()) return false;
    return true;
}

}  // namespace

Binding::Binding(const std::string& source, const SourceTable& table, Rules rules)
    : bad_rows(table.bad_rows), ignored_columns(table.ignored_columns), source_(source), uses_(uses_of(source, rules)) {
    for_each_list(source, rules, [&](const KeyField& field, PatternList&) { add_list(field, table, rules.addresses); });
    std::set<std::string> used{"key"};
    for (const Rule& rule : rules.list) {
        if (rule.override_from != source) continue;
        const auto is_its_limit = [&](const std::string& column) { return limit_of_column(rule, column).has_value(); };
        if (std::ranges::none_of(table.columns, is_its_limit))
            trouble = fmt::format("it has no column that is named as a limit of rule {}", rule.name);
        std::ranges::copy_if(table.columns, std::inserter(used, used.end()), is_its_limit);
        add_limits(rule, table, rules.addresses);
    }
    for (std::size_t column = 1; column < table.columns.size(); ++column) {
        if (!used.contains(table.columns[column]))
            ignored_columns.push_back(table.columns[column]);
        else if (is_empty_column(table, column))
            empty_columns.push_back(table.columns[column]);
    }
    sets_limits_ = limits_.empty() || empty_columns.size() + 1 < used.size();

    std::ranges::stable_sort(bad_rows, {}, &BadRow::number);
    good_rows = table.numbers.size() - unusable_.size();
    if (good_rows == 0 && !bad_rows.empty())
        trouble = fmt::format("no row is usable; row {}: {}", bad_rows.front().number, bad_rows.front().reason);
}

std::set<std::string> Binding::uses_of(const std::string& source, Rules rules) {
    const AddressOptions& options = rules.addresses;
    const std::string spelling =
        fmt::format(" {} {} {} {} {} {}", options.tag_separators, options.login_domain, options.ipv6_prefix,
                    options.ipv4_network, options.ipv6_network, options.provider_names);
    std::set<std::string> uses;
    for_each_list(source, rules, [&](const KeyField& field, PatternList&) { uses.insert(field.name() + spelling); });
    for (const Rule& rule : rules.list)
        if (rule.override_from == source) uses.insert(use_by(rule) + spelling);
    return uses;
}

void Binding::give_to(Rules& rules) const {
    for_each_list(source_, rules,
                  [&](const KeyField& field, PatternList& list) { list.included[source_] = lists_.at(field.name()); });
    for (Rule& rule : rules.list)
        if (rule.override_from == source_) rule.from_source = limits_.at(use_by(rule));
}

void Binding::for_each_row(const SourceTable& table, const std::function<void(std::span<const std::string>)>& take) {
    for (std::size_t i = 0; i < table.numbers.size(); ++i) {
        try {
            const std::string& key = table.row(i).front();
            if (key.empty()) throw BadValue("it has no key");
            if (std::ranges::any_of(key, is_control)) throw BadValue("its key holds a control character");
            take(table.row(i));
        } catch (const BadValue& error) {
            if (unusable_.insert(i).second) bad_rows.push_back({table.numbers[i], error.what()});
        }
    }
}

void Binding::add_list(const KeyField& field, const SourceTable& table, const AddressOptions& options) {
    if (lists_.contains(field.name())) return;
    const auto list = std::make_shared<PatternList>();
    for_each_row(table, [&](std::span<const std::string> row) { list->add(parse_item(row.front(), field, options)); });
    lists_[field.name()] = list;
}

void Binding::add_limits(const Rule& rule, const SourceTable& table, const AddressOptions& options) {
    if (limits_.contains(use_by(rule))) return;
    const auto limits = std::make_shared<SourceLimits>();
    std::vector<std::optional<LimitId>> columns;
    columns.reserve(table.columns.size());
    for (const std::string& column : table.columns) columns.push_back(limit_of_column(rule, column));
    for_each_row(table, [&](std::span<const std::string> row) {
        try {
            limits->add(row.front(), limits_in(row, columns), rule.per, options);
        } catch (const BadValue& error) {
            limits->add_unusable(row.front(), rule.per, options);
            // A row's number is of no help in a database.
            const std::string key = in_quotes(row.front());
            throw BadValue(std::string_view(error.what()).starts_with(key) ? error.what() : key + ": " + error.what());
        }
    });
    for (const BadRow& row : table.bad_rows) {
        try {
            if (!row.key.empty()) limits->add_unusable(row.key, rule.per, options);
        } catch (const BadValue&) {  // NOLINT(bugprone-empty-catch): the row is reported, and names no key
        }
    }
    limits_[use_by(rule)] = limits;
}

}  // namespace mailweir
