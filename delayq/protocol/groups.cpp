#include "delayq/protocol/groups.hpp"

#include <boost/describe/enum_from_string.hpp>
#include <boost/describe/enum_to_string.hpp>
#include <fmt/format.h>

#include "common/base/hash.hpp"
#include "common/base/text.hpp"
#include "common/mail/address.hpp"

namespace mailweir {
namespace {

// A number may have points and commas between its digits.
std::string with_numbers_masked(std::string_view text) {
    std::string masked;
    bool is_in_number = false;
    for (std::size_t at = 0; at < text.size(); ++at) {
        const bool is_separator =
            (text[at] == '.' || text[at] == ',') && at + 1 < text.size() && is_digit(text[at + 1]);
        if (is_in_number && (is_digit(text[at]) || is_separator)) continue;
        is_in_number = is_digit(text[at]);
        masked += is_in_number ? '#' : text[at];
    }
    return masked;
}

}  // namespace

std::string GroupBy::text() const {
    return kind == Kind::header ? "header:" + header : boost::describe::enum_to_string(kind, "");
}

GroupBy parse_group_by(std::string_view text) {
    const std::string name = lower_case(text);
    if (name.starts_with("header:")) return {GroupBy::Kind::header, KeyField::parse(name).header};
    GroupBy by;
    if (name == "header" || !boost::describe::enum_from_string(name.c_str(), by.kind))
        throw BadValue(in_quotes(text) +
                       " is not subject, user, client, sender, recipient_domain, hour or header:NAME");
    return by;
}

std::string group_value(const GroupBy& by, const Listing& mail, std::string_view recipient) {
    using enum GroupBy::Kind;
    switch (by.kind) {
    case subject: return with_numbers_masked(mail.subject);
    case user: return normal_address(mail.user, "");
    case client: return mail.client;
    case sender: return normal_address(mail.sender, "");
    case recipient_domain: return recipient_domain_of(recipient);
    case header: return mail.header;
    case hour: break;
    }
    return rfc3339(std::chrono::floor<std::chrono::hours>(mail.arrived));
}

std::string group_name(const GroupBy& by, std::string_view value) {
    return fmt::format("{}:{:016x}", by.text(), hash64(value));
}

GroupBy kind_of_group(std::string_view name) {
    constexpr std::size_t hash_length = 16;
    const std::size_t colon = name.rfind(':');
    if (colon == std::string_view::npos || name.size() - colon - 1 != hash_length ||
        !parse_number(name.substr(colon + 1), 16))
        throw BadValue(in_quotes(name) + " is not a group's name, as `queue list --group-by` shows it");
    return parse_group_by(name.substr(0, colon));
}

}  // namespace mailweir
