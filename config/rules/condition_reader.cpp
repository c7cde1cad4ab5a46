#include "config/rules/condition_reader.hpp"

#include <functional>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"
#include "config/keys.hpp"
#include "limiter/model/foreign_syntax.hpp"
#include "limiter/model/key_pattern.hpp"

namespace mailweir {
namespace {

void read_flags(const Table& table, Condition& condition) {
    const auto read = [&](std::string_view key, std::optional<bool>& flag, const char* yes, const char* no) {
        if (const auto value = table[key]) condition.phrases.emplace_back(flag.emplace(value->flag()) ? yes : no);
    };
    read("authenticated", condition.authenticated, "the client has logged in", "the client has not logged in");
    read("bounce", condition.bounce, "it is a bounce", "it is not a bounce");
    read("bounced", condition.bounced, "the recipient has bounced or complained",
         "the recipient has neither bounced nor complained");
    read("known", condition.known, "the recipient is a known correspondent", "the recipient is a stranger");
    read("internal", condition.internal, "the recipient is internal", "the recipient is outside");
    read("local", condition.local, "it comes from the sendmail command", "it does not come from the sendmail command");
}

void read_headers(const Value& headers, Condition& condition) {
    for (const Value& entry : headers.entries()) {
        const KeyField field = entry.with_location([&] { return KeyField::parse("header:" + entry.name()); });
        if (condition.headers.contains(field.header)) entry.fail("it is set twice");
        PatternList& patterns = condition.headers[field.header];
        const std::string words = ListReader::read_list(entry, [&](std::string_view item) {
            if (is_between_slashes(item) || item.starts_with(".*") || item.starts_with('^'))
                throw BadValue(in_quotes(item) +
                               " is a regular expression, which mailweir does not read: use a glob, such as *prize*");
            patterns.add(Pattern::parse(item, field, {}));
        });
        condition.phrases.push_back(fmt::format("its {} is {}", entry.name(), words));
    }
    if (condition.headers.empty()) headers.fail(R"(it is empty; write headers such as { Subject = ["*prize*"] })");
}

}  // namespace

Hours read_hours(const Value& value, std::string& words) {
    Hours hours;
    for (const Value& item : value.list()) {
        item.with_location([&] { hours.add(item.text()); });
        words += (words.empty() ? "" : " or ") + item.text();
    }
    if (hours.is_empty()) value.fail(R"(it is empty; write hours such as ["Mon-Fri 08:00-18:00"])");
    return hours;
}

Condition read_condition(const Value& value, const AddressOptions& options, ListReader& lists) {
    const Table table = value.table(keys_of("rule.when"));
    Condition condition;
    read_flags(table, condition);

    const auto read = [&]<class List>(std::string_view key, std::optional<List>& field, auto add) {
        const auto items = table[key];
        if (!items) return;
        List& list = field.emplace();
        const std::string words = ListReader::read_list(*items, [&](std::string_view item) { add(list, item); });
        condition.phrases.push_back(key == "missing" ? "it has no " + words : fmt::format("the {} is {}", key, words));
    };
    for (const auto& [field, list] : condition.lists())
        read(field.name(), *list, [&, kind = field](PatternList& patterns, std::string_view item) {
            constexpr std::string_view scheme = "source:";
            if (equal_ignoring_case(item.substr(0, scheme.size()), scheme))
                patterns.included[lists.source_named(value, trim(item.substr(scheme.size())))] = nullptr;
            else
                patterns.add(parse_item(item, kind, options));
        });
    if (const auto headers = table["header"]) read_headers(*headers, condition);
    if (const auto hours = table["hours"]) {
        std::string words;
        condition.hours = read_hours(*hours, words);
        condition.phrases.push_back("it is " + words);
    }
    read("listener", condition.listener, [](std::set<std::string>& list, auto item) {
        if (!is_word(item, ".-_")) throw BadValue(in_quotes(item) + " is not a port or a listener's name");
        list.insert(lower_case(item));
    });
    read("missing", condition.missing, [](std::vector<KeyField>& list, auto item) {
        const KeyField& field = list.emplace_back(KeyField::parse(item));
        if (field.is_of_recipient() || field.kind == KeyField::Kind::global)
            throw BadValue(in_quotes(item) + " cannot be missing from a message");
    });
    return condition;
}

}  // namespace mailweir
