#include "config/toml/table.hpp"

#include <algorithm>
#include <numeric>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

std::size_t edit_distance(std::string_view a, std::string_view b) {
    std::vector<std::size_t> row(b.size() + 1);
    std::iota(row.begin(), row.end(), 0U);
    for (const char letter : a) {
        std::size_t diagonal = row[0]++;
        for (std::size_t j = 1; j < row.size(); ++j)
            diagonal =
                std::exchange(row[j], std::min({row[j] + 1, row[j - 1] + 1, diagonal + (letter == b[j - 1] ? 0 : 1)}));
    }
    return row.back();
}

}  // namespace

toml::table parse_toml_file(const Path& path) {
    try {
        return toml::parse(read_text_file(path), path.native());
    } catch (const toml::parse_error& error) {
        throw Failure(EX_CONFIG,
                      fmt::format("{}:{}: {}", path.native(), error.source().begin.line, error.description()));
    } catch (const BadValue& error) {
        throw Failure(EX_CONFIG, error.what());
    }
}

std::string Value::place() const {
    return fmt::format("{}:{}", *node_->source().path, node_->source().begin.line);
}

void Value::fail(std::string_view why) const {
    throw Failure(EX_CONFIG, fmt::format("{}: {}: {}", place(), name_, why));
}

void Value::fail_for_type(std::string_view wanted) const {
    std::string_view found = "a date or time";
    if (node_->is_string()) found = "text in quotes";
    if (node_->is_number()) found = node_->is_integer() ? "a number" : "a fraction";
    if (node_->is_boolean()) found = "true or false";
    if (node_->is_array()) found = "a list";
    if (node_->is_table()) found = "a table";
    fail(fmt::format("expected {}, found {}", wanted, found));
}

void Value::fail_for_none_of(const std::vector<std::string_view>& words) const {
    fail(fmt::format("{} is none of {}", in_quotes(text()), fmt::join(words, ", ")));
}

bool Value::is_word(std::string_view word) const {
    return node_->is_string() && equal_ignoring_case(text(), word);
}

std::string Value::text() const {
    const auto value = node_->value_exact<std::string>();
    if (!value) fail_for_type("text in quotes");
    if (value->find('\0') != std::string::npos) fail("it holds a NUL character");
    return std::string(trim(*value));
}

bool Value::flag() const {
    const auto value = node_->value_exact<bool>();
    if (!value) fail_for_type("true or false");
    return *value;
}

std::uint64_t Value::number(std::uint64_t least, std::uint64_t most) const {
    const auto value = node_->value_exact<std::int64_t>();
    if (!value) fail_for_type("a whole number");
    if (std::cmp_less(*value, least) || std::cmp_greater(*value, most))
        fail(fmt::format("{} is not between {} and {}", *value, least, most));
    return static_cast<std::uint64_t>(*value);
}

std::string Value::text_or_number(std::string_view wanted) const {
    if (const auto number = node_->value_exact<std::int64_t>()) return std::to_string(*number);
    if (!node_->is_string()) fail_for_type(wanted);
    return text();
}

Duration Value::duration(Duration least, Duration most) const {
    const Duration duration =
        with_location([&] { return parse_duration(text_or_number("a duration such as \"10m\"")); });
    if (duration < least)
        fail("it must be at least " + (least < std::chrono::seconds(1) ? "1ms" : format_duration(least)));
    if (duration > most) fail("it must be at most " + format_duration(most));
    return duration;
}

Bytes Value::size(Bytes least) const {
    const Bytes size = with_location([&] { return parse_size(text_or_number("a size such as \"10M\"")); });
    if (size < least) fail("it must be at least " + format_size(least));
    return size;
}

Path Value::path_from(std::string_view text) const {
    Path path = (std::filesystem::absolute(*node_->source().path).parent_path() / text).lexically_normal();
    return path.has_filename() ? path : path.parent_path();
}

Endpoint Value::endpoint() const {
    return with_location([&] { return Endpoint::parse(text(), path_from(".")); });
}

std::string Value::secret_in_file() const {
    const Path path = path_from(text());
    std::string secret(trim(with_location([&] { return read_text_file(path); })));
    if (secret.empty() || std::ranges::any_of(secret, is_control))
        fail(path.native() + " must hold one line, with the password alone");
    return secret;
}

std::vector<Value> Value::list() const {
    if (!node_->is_array()) return {*this};
    std::vector<Value> items;
    for (const toml::node& item : *node_->as_array()) items.emplace_back(item, name_);
    return items;
}

std::vector<Value> Value::entries() const {
    if (!is_table()) fail_for_type("a table");
    std::vector<Value> values;
    for (const auto& [key, node] : *node_->as_table()) values.emplace_back(node, std::string(key.str()));
    std::ranges::stable_sort(values, {}, [](const Value& value) { return value.node_->source().begin.line; });
    return values;
}

Table Value::table(const std::vector<std::string_view>& keys) const {
    std::vector<Value> values;
    for (Value& value : entries()) {
        const std::string key = lower_case(value.name_);
        const std::string_view nearest =
            std::ranges::min(keys, {}, [&](auto known) { return edit_distance(key.substr(0, 100), known); });
        if (nearest != key)
            throw Failure(EX_CONFIG,
                          fmt::format("{}: unknown key {}{}; the nearest is {}", value.place(), in_quotes(value.name_),
                                      name_.empty() ? "" : " in " + name_, in_quotes(nearest)));
        value.name_ = key;
        if (std::ranges::count(values, key, &Value::name_) > 0) value.fail("it is set twice");
        values.push_back(std::move(value));
    }
    return Table(std::move(values));
}

std::optional<Value> Table::operator[](std::string_view key) const {
    const auto found =
        std::ranges::find_if(entries_, [&](const Value& value) { return equal_ignoring_case(value.name(), key); });
    return found == entries_.end() ? std::nullopt : std::optional(*found);
}

Table Table::table(std::string_view key, const std::vector<std::string_view>& keys) const {
    const auto value = (*this)[key];
    return value ? value->table(keys) : Table();
}

void Table::forbid(const std::vector<std::string_view>& keys, std::string_view why) const {
    for (const std::string_view key : keys)
        if (const auto value = (*this)[key]) value->fail(why);
}

std::vector<Value> Table::tables(std::string_view key) const {
    const auto value = (*this)[key];
    if (value && value->is_table()) value->fail(fmt::format("write [[{}]], with two pairs of brackets", key));
    return value ? value->list() : std::vector<Value>();
}

}  // namespace mailweir
