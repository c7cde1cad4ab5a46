#include "limiter/model/pattern.hpp"

#include <fnmatch.h>

#include <vector>

#include <boost/algorithm/string/erase.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/hash.hpp"
#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "limiter/model/foreign_syntax.hpp"

namespace mailweir {
namespace {

using Form = Pattern::Form;
constexpr auto nowhere = std::string_view::npos;

bool is_glob(std::string_view text) {
    return find_unescaped(text, "*?") != nowhere;
}

// A blank at the end stays if it is escaped.
std::string_view without_outer_blanks(std::string_view text) {
    const std::string_view trimmed = trim(text);
    const std::size_t backslashes = trimmed.size() - (trimmed.find_last_not_of('\\') + 1);
    return backslashes % 2 == 0 ? trimmed : text.substr(text.find(trimmed), trimmed.size() + 1);
}

bool glob_matches(const std::string& glob, std::string_view text) {
    return ::fnmatch(glob.c_str(), std::string(text).c_str(), 0) == 0;
}

// "Ann <ann@example.org>" and "mailto:ann@example.org" are what address books and web pages give.
std::string_view bare_address(std::string_view text) {
    if (const auto opening = text.find('<'); text.ends_with('>') && opening != nowhere && opening == text.rfind('<')) {
        const std::string_view address = trim(text.substr(opening + 1, text.size() - opening - 2));
        // Another address in front of it is no name, and must not be dropped.
        const std::string name = boost::ierase_first_copy(std::string(text.substr(0, opening)), address);
        if (name.find('@') == nowhere) text = address;
    }
    constexpr std::string_view scheme = "mailto:";
    return equal_ignoring_case(text.substr(0, scheme.size()), scheme) ? text.substr(scheme.size()) : text;
}

// Returns the normal form of a domain that is part of the text.
std::string checked_domain(std::string_view domain, std::string_view text) {
    std::string normal = normal_domain(unescaped(domain));
    const bool is_literal = normal.starts_with('[') && normal.ends_with(']');
    const bool is_name = is_word(normal, ".-_") && !normal.starts_with('.') && normal.find("..") == nowhere;
    if (!is_literal && !is_name)
        throw BadValue(fmt::format("{} can never match: {} is not a domain", in_quotes(text), in_quotes(domain)));
    return normal;
}

std::string normal_domain_glob(std::string_view glob) {
    std::vector<std::string> labels;
    for (const std::string_view label : split(glob, '.'))
        if (!label.empty()) labels.push_back(normal_domain(label));
    std::string normal = fmt::format("{}{}", glob.starts_with('.') ? "*." : "", fmt::join(labels, "."));
    if (glob.find("..") != nowhere || normal.find_first_of("/|(){}<>$") != nowhere)
        throw BadValue(in_quotes(glob) + " can never match: it is not a domain, or a glob for one");
    return normal;
}

std::string normal_address_glob(std::string_view glob, const AddressOptions& options) {
    const auto at = glob.rfind('@');
    if (at == nowhere) return glob.starts_with('.') ? "*@" + normal_domain_glob(glob) : fold_case(glob);
    const std::string local = at == 0 ? "*" : fold_case(glob.substr(0, at));
    if (local.find_first_of(options.tag_separators, 1) != nowhere && local.find('[') == nowhere)
        throw BadValue(in_quotes(glob) + " can never match: an address is compared without its tag");
    return local + '@' + normal_domain_glob(domain_of(glob));
}

Pattern address_pattern(std::string_view text, const KeyField& field, const AddressOptions& options) {
    const bool is_login = field.kind == KeyField::Kind::user;
    if (text.starts_with("@.") && !is_glob(text))
        throw BadValue(fmt::format("{} is not an address or @domain; for the subdomains, write {}", in_quotes(text),
                                   in_quotes(text.substr(1))));
    if (text.empty() || text.ends_with('@'))
        throw BadValue(in_quotes(text) + " is not an address, @domain or a glob such as *@*.example.org");
    if (is_glob(text) && std::ranges::count(text, '.') > 1 && text.find_first_not_of("0123456789.*?") == nowhere)
        throw BadValue(
            fmt::format("{} is for IP addresses: use client, and a network such as 192.0.2.0/24", in_quotes(text)));
    if (is_glob(text)) return {field, Form::glob, normal_address_glob(text, options)};
    if (text.starts_with('@')) return {field, Form::domain, '@' + checked_domain(text.substr(1), text)};
    const bool has_domain = text.find('@') != nowhere;
    if (!has_domain && text.starts_with('.'))
        return {field, Form::subdomains, '.' + checked_domain(text.substr(1), text)};
    if (Network::parse(text) && (!is_login || text.find('/') != nowhere))
        throw BadValue(fmt::format("{} is an IP address or a network, so it is for client and not {}", in_quotes(text),
                                   field.name()));
    if (!is_login && !has_domain && text.find('.') != nowhere)
        throw BadValue(fmt::format("{} is not an address; for the whole domain, write {}", in_quotes(text),
                                   in_quotes('@' + std::string(text))));
    const std::string value = normal_value(field, text, options);
    const bool needs_quotes =
        !is_login && text.find_first_of("\"\\") == nowhere && !is_plain_address(value.substr(0, value.rfind('@')));
    if (value.empty() || value.starts_with('@') || needs_quotes) throw BadValue(in_quotes(text) + " is not an address");
    if (!is_login && has_domain) checked_domain(domain_of(value), text);
    return Pattern::of_value(field, value);
}

Pattern domain_pattern(std::string_view text, const KeyField& field) {
    const std::string_view domain = text.substr(text.starts_with('@') ? 1 : 0);
    if (domain.find('@') != nowhere) throw BadValue(in_quotes(text) + " is an address, not a domain");
    if (is_glob(domain)) return {field, Form::glob, normal_domain_glob(domain)};
    if (text.starts_with('.')) return {field, Form::subdomains, '.' + checked_domain(domain.substr(1), text)};
    return Pattern::of_value(field, checked_domain(domain, text));
}

// An MX host, or another name of the provider, stands for the provider.
Pattern provider_pattern(std::string_view text, const KeyField& field, const AddressOptions& options) {
    const Pattern pattern = domain_pattern(text, field);
    if (pattern.form == Form::value && is_part_of_provider(pattern.value) &&
        !options.provider_names.contains(pattern.value)) {
        if (!options.has_provider_names) return Pattern::of_value(field, pattern.value);
        throw BadValue(
            fmt::format(R"({0} is only a part of the provider {1}: name that, or write "{0}" = [] in [providers])",
                        pattern.value, provider_of(pattern.value, options.provider_names)));
    }
    if (pattern.form == Form::value) return Pattern::of_value(field, normal_value(field, pattern.value, options));
    if (pattern.form == Form::subdomains && !pattern.matches(normal_value(field, 'x' + pattern.value, options)))
        throw BadValue(fmt::format("{} can never match: a provider has no subdomains, so write {}", in_quotes(text),
                                   in_quotes(text.substr(1))));
    return pattern;
}

Pattern client_pattern(std::string_view text, const KeyField& field) {
    if (text == "*") return {field, Form::glob, "*"};
    const auto network = Network::parse(text);
    if (!network) throw BadValue(in_quotes(text) + " is not an IP address or a network such as 192.0.2.0/24");
    return {field, Form::network, network->text(), network};
}

Pattern location_pattern(std::string_view text, const KeyField& field) {
    if (text == "*") return {field, Form::glob, "*"};
    const std::string value = normal_value(field, text, {});
    if (value == "UK") throw BadValue(R"(the code of the United Kingdom is "GB")");
    if (value.empty())
        throw BadValue(in_quotes(text) + (field.kind == KeyField::Kind::country
                                              ? R"( is not a country's code of two letters, such as "DE")"
                                              : " is not the number of an autonomous system, such as 64500"));
    return Pattern::of_value(field, value);
}

Pattern any_pattern(std::string_view text, const KeyField& field, const AddressOptions& options) {
    if (field.is_address()) return address_pattern(text, field, options);
    if (field.kind == KeyField::Kind::provider) return provider_pattern(text, field, options);
    if (field.is_domain()) return domain_pattern(text, field);
    if (field.is_network()) return client_pattern(text, field);
    if (field.is_location()) return location_pattern(text, field);
    if (field.kind == KeyField::Kind::php_user && text == "*") return {field, Form::glob, "*"};
    if (field.kind == KeyField::Kind::php_user && !parse_number(text))
        throw BadValue(in_quotes(text) + " is not a uid, such as 33");
    const bool has_wildcard = is_glob(text);
    const std::string value = normal_value(field, has_wildcard ? std::string(text) : unescaped(text), options);
    if (value.empty()) throw BadValue(fmt::format("{} is not a value of {}", in_quotes(text), field.name()));
    return has_wildcard ? Pattern{field, Form::glob, value} : Pattern::of_value(field, value);
}

// Returns text that the glob matches, in which its first "*" stands for `first_run`.
std::string filled_in(std::string_view glob, std::string_view first_run) {
    constexpr std::string_view tried_in_a_class = "xabcdefghijklmnopqrstuvwyz0123456789_-=.+@";
    std::string text;
    for (std::size_t at = 0; at < glob.size(); ++at) {
        const auto class_end = glob[at] == '[' ? glob.find(']', at + 2) : nowhere;
        if (class_end != nowhere) {
            const std::string members(glob.substr(at, class_end + 1 - at));
            const auto* member =
                std::ranges::find_if(tried_in_a_class, [&](const char& c) { return glob_matches(members, {&c, 1}); });
            text += member == tried_in_a_class.end() ? glob[at + 1] : *member;
            at = class_end;
        } else if (glob[at] == '*') {
            text += std::exchange(first_run, "x");
        } else if (glob[at] == '\\' && at + 1 < glob.size()) {
            text += glob[++at];
        } else {
            text += glob[at] == '?' ? 'x' : glob[at];
        }
    }
    return text;
}

std::string why_no_value_matches(std::string_view text, const KeyField& field, const AddressOptions& options) {
    const std::string lead = in_quotes(text) + " can never match: ";
    if (field.kind == KeyField::Kind::user && !options.login_domain.empty() && text.find('@') == nowhere)
        return lead + "logins are compared with login_domain, so write " +
               in_quotes(fmt::format("{}@{}", text, options.login_domain));
    if (field.kind == KeyField::Kind::provider)
        return lead + R"(a provider is the registrable domain of an MX host, such as "google.com")";
    return lead + "values are compared without tags, quotes and stamps, and domains in punycode";
}

}  // namespace

const AddressOptions& neutral_options() {
    static const AddressOptions neutral{
        .tag_separators = "", .ipv6_prefix = 128, .ipv4_network = 32, .ipv6_network = 128};
    return neutral;
}

Pattern Pattern::parse(std::string_view text, const KeyField& field, const AddressOptions& options) {
    text = without_outer_blanks(text);
    const bool has_spellings = !field.is_network() && !field.is_location() && field.kind != KeyField::Kind::global;
    if (has_spellings && text.size() > 1 && text.starts_with('\\') && !is_glob(text))
        return of_value(field, lower_case(unescaped(text)));
    if (text == "<>" && field.is_address())
        throw BadValue("the null sender is matched by bounce = true, not by \"<>\"");
    if (field.is_address()) text = bare_address(text);
    refuse_foreign_syntax(text, field);
    Pattern pattern = any_pattern(text, field, options);
    if (pattern.form != Form::glob) return pattern;
    refuse_foreign_syntax(pattern.value, field);  // or it could not be read again
    if (!pattern.example(options)) throw BadValue(why_no_value_matches(text, field, options));
    return pattern;
}

Pattern Pattern::of_value(const KeyField& field, std::string_view value) {
    return {field, Form::value, shortened_by_hash(value, max_key_value)};
}

bool Pattern::matches(std::string_view normal) const {
    if (normal.empty()) return false;
    switch (network ? Form::network : form) {
    case Form::glob: return glob_matches(value, normal);
    case Form::subdomains: return (field.is_address() ? domain_of(normal) : normal).ends_with(value);
    case Form::domain: return normal.ends_with(value);
    case Form::network: break;
    case Form::value:
        return normal.size() > max_key_value ? shortened_by_hash(normal, max_key_value) == value : normal == value;
    }
    const auto client = Network::parse(normal);
    return client && matches(*client);
}

bool Pattern::matches(const Network& client) const {
    if (!network) return matches(client.text());
    return client.is_ipv4() == network->is_ipv4() && client.widened(network->bits()) == *network;
}

std::optional<std::string> Pattern::example(const AddressOptions& options) const {
    if (field.is_network()) return form == Form::glob ? "192.0.2.1" : value.substr(0, value.find('/'));
    if (form == Form::value) return value;
    if (form != Form::glob) return (form == Form::subdomains && field.is_address() ? "x@x" : "x") + value;
    for (const std::string_view first_run : {"x", "", "x@x", "xx", "1"})
        if (std::string normal = normal_value(field, filled_in(value, first_run), options); matches(normal))
            return normal;
    return std::nullopt;
}

std::string Pattern::text() const {
    std::string escaped;
    for (std::size_t at = 0; at < value.size(); ++at) {
        const std::string_view special = form == Form::value ? ",\\*?" : ",";
        const bool is_last_blank = at + 1 == value.size() && trim(value.substr(at)).empty();
        if (is_last_blank || special.find(value[at]) != nowhere) escaped += '\\';
        escaped += value[at];
        // A glob has its escapes already.
        if (form == Form::glob && value[at] == '\\' && at + 1 < value.size()) escaped += value[++at];
    }
    if (form != Form::value || field.is_network()) return escaped;
    // A sender chooses its address, and may choose one that looks like a domain or a regular expression.
    try {
        if (parse(escaped, field, neutral_options()) == *this &&
            (value.size() < max_key_value || escaped.starts_with('\\')))
            return escaped;
    } catch (const BadValue&) {  // NOLINT(bugprone-empty-catch): it needs the backslash too
    }
    return '\\' + escaped;
}

}  // namespace mailweir
