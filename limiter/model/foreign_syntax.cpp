#include "limiter/model/foreign_syntax.hpp"

#include <algorithm>
#include <string>

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "limiter/model/pattern.hpp"

namespace mailweir {
namespace {

bool is_one_of(std::string_view word, std::string_view words) {
    return std::ranges::count(split(words, ' '), lower_case(word)) > 0;
}

// The types are those of Postfix's DATABASE_README.
bool is_postfix_table(std::string_view type) {
    return is_one_of(
        type,
        "btree cdb cidr dbm environ fail hash inline internal ldap lmdb memcache mongodb mysql netinfo nis "
        "nisplus pcre pgsql pipemap proxy randmap regexp sdbm socketmap sqlite static tcp texthash unionmap unix");
}

bool is_regular_expression(std::string_view text) {
    const auto has = [&](std::string_view part) { return text.find(part) != std::string_view::npos; };
    const bool has_class =
        has("]+") || has("]{") || (has("@") && text.find('[') < text.find('@') && !has("*") && !has("?"));
    return is_between_slashes(text.substr(0, text.find_first_of(" \t"))) || text.starts_with('^') ||
           text.starts_with(".*") || text.starts_with(".+") || text.starts_with("@.*") ||
           (text.ends_with('$') && has("@")) || (has("|") && (has("(") || std::ranges::count(text, '@') > 1)) ||
           has_class;
}

void refuse_several_items(std::string_view text, const KeyField& field) {
    const bool is_login = field.kind == KeyField::Kind::user;
    const auto blank = text.find_first_of(" \t");
    const std::string_view rest = blank == std::string_view::npos ? "" : trim(text.substr(blank));
    const bool has_action =
        is_one_of(rest.substr(0, rest.find_first_of(" \t")), "ok permit dunno reject defer hold discard relay");
    // A login may have a blank in it, but not in its domain.
    const bool has_more = !rest.empty() && (!is_login || has_action || text.find('@') < blank);
    const bool has_separator = find_unescaped(text, ",;") != std::string_view::npos;
    if (!has_more && !has_separator && text.find('\t') == std::string_view::npos) return;
    const std::string why =
        has_separator || rest.find('@') != std::string_view::npos
            ? in_quotes(text) + " is more than one address: give each an item, or a line, of its own"
            : fmt::format(R"({} is not one item: leave out {}, or put " #" before it)", in_quotes(text),
                          in_quotes(rest));
    throw BadValue(why);
}

}  // namespace

bool is_between_slashes(std::string_view text) {
    const auto last = text.rfind('/');
    return text.starts_with('/') && last > 1 && text.find_first_not_of("imsx", last + 1) == std::string_view::npos;
}

void refuse_foreign_syntax(std::string_view text, const KeyField& field) {
    const auto refuse = [&](std::string_view why) { throw BadValue(fmt::format("{} {}", in_quotes(text), why)); };
    const auto colon = text.find(':');
    const std::string_view scheme = colon == std::string_view::npos ? "" : text.substr(0, colon);
    // A header may have almost any value.
    const bool is_header = field.kind == KeyField::Kind::header;
    const bool may_name_source = !is_header || text.find(":/") == colon;

    if (may_name_source && is_postfix_table(scheme))
        refuse(
            "is a Postfix table, which mailweir does not read: write its keys to a file, one on each line, and name "
            "that "
            "in the config as \"file:PATH\"");
    if (!is_header && equal_ignoring_case(scheme, "file"))
        refuse("names a list, which only the config file itself can do");
    if (!is_header && equal_ignoring_case(scheme, "source"))
        refuse("names a source, which only when and exempt can do: for its limits, use the rule's override_from");
    if (is_header ? text.starts_with("/^")
                  : !text.starts_with('"') && !Network::parse(text) && is_regular_expression(text))
        refuse(field.is_network()
                   ? "is a regular expression, which mailweir does not read: use a network, such as 192.0.2.0/24"
                   : "is a regular expression, which mailweir does not read: use a glob, such as ann*@example.org");
    if (is_header || text.starts_with('"')) return;
    if (text.starts_with('/') && text.find('@') == std::string_view::npos)
        refuse(fmt::format("is a path: for the items in that file, write {} in the config",
                           in_quotes("file:" + std::string(text))));
    if (text.starts_with('!')) refuse("is a negation, which a list does not have: use the rule's exempt");
    refuse_several_items(text, field);
}

}  // namespace mailweir
