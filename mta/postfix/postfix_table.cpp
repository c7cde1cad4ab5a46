#include "mta/postfix/postfix_table.hpp"

#include <unistd.h>

#include <algorithm>
#include <set>

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "mta/postfix/postfix.hpp"

namespace mailweir {
namespace {

constexpr std::string_view blanks = " \t";

std::string_view without_braces(std::string_view text) {
    return text.starts_with('{') && text.ends_with('}') ? trim(text.substr(1, text.size() - 2)) : text;
}

// A regular expression may hold blanks, and ends with the character that it begins with, and then its flags.
std::size_t pattern_length(std::string_view line) {
    std::size_t at = line.find_first_not_of("! \t");
    if (at == std::string_view::npos) return line.size();
    for (const char delimiter = line[at++]; at < line.size() && line[at] != delimiter; ++at)
        if (line[at] == '\\') ++at;
    return std::min(line.find_first_of(blanks, at), line.size());
}

TableRule rule_of(std::string place, std::string_view pattern, std::string_view result) {
    result = trim(result);
    const std::size_t word = std::min(result.find_first_of(blanks), result.size());
    return {std::move(place), std::string(pattern), lower_case(result.substr(0, word)),
            std::string(trim(result.substr(word))), std::string(result)};
}

TableRule rule_in_line(std::string place, std::string_view type, std::string_view line) {
    const bool is_regexp = (type == "regexp" || type == "pcre") && !is_letter(line.front());  // not `if` or `endif`
    const std::size_t length =
        is_regexp ? pattern_length(line) : std::min(line.find_first_of(type == "inline" ? "=" : blanks), line.size());
    return rule_of(std::move(place), line.substr(0, length), line.substr(std::min(length + 1, line.size())));
}

std::vector<TableRule> rules_in_file(std::string_view type, const std::string& path) {
    std::vector<std::pair<std::size_t, std::string>> logical_lines;
    const std::string text = read_file(path);
    std::size_t number = 0;
    for (const std::string_view line : split(text, '\n')) {
        ++number;
        if (trim(line).empty() || trim(line).starts_with('#')) continue;
        if (line.find_first_of(blanks) == 0 && !logical_lines.empty())
            logical_lines.back().second += line;
        else
            logical_lines.emplace_back(number, trim(line));
    }
    std::vector<TableRule> rules;
    for (const auto& [first, line] : logical_lines)
        rules.push_back(rule_in_line(fmt::format("{} line {}", path, first), type, line));
    return rules;
}

}  // namespace

bool TableRule::routes() const {
    return action == "filter" || action == "hold" || action == "redirect" || action == "bcc" || action == "discard";
}

std::optional<std::vector<TableRule>> rules_in_table(std::string_view table) {
    // The indexed ones are made from a text file of the same name.
    static const std::set<std::string_view> text_types{"btree",  "cdb",  "cidr", "dbm",    "hash",
                                                       "inline", "lmdb", "pcre", "regexp", "texthash"};
    const std::string_view type = table.substr(0, table.find(':'));
    const std::string name(table.substr(std::min(type.size() + 1, table.size())));
    if (type == "proxy") return rules_in_table(name);
    if (type == "static") return std::vector{rule_of(std::string(table), "", without_braces(name))};
    if (type == "pipemap" && !items_of(without_braces(name)).empty())
        return rules_in_table(items_of(without_braces(name)).back());
    if (!text_types.contains(type)) return std::nullopt;
    if (!name.starts_with('{'))
        return ::access(name.c_str(), R_OK) == 0 ? std::optional(rules_in_file(type, name)) : std::nullopt;
    std::vector<TableRule> rules;
    for (const std::string_view item : items_of(without_braces(name)))
        if (!without_braces(item).empty())
            rules.push_back(rule_in_line(std::string(table), type, without_braces(item)));
    return rules;
}

std::vector<TableRule> rules_in_tables(std::string_view list) {
    std::vector<TableRule> all;
    for (const std::string_view table : items_of(list))
        if (auto rules = rules_in_table(table)) std::ranges::move(*rules, std::back_inserter(all));
    return all;
}

}  // namespace mailweir
