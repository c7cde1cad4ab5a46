#include "limiter/model/key.hpp"

#include <algorithm>
#include <array>
#include <span>

#include <boost/algorithm/string/case_conv.hpp>

#include "common/base/failure.hpp"
#include "common/base/hash.hpp"
#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "common/mail/mime.hpp"

namespace mailweir {
namespace {

using Kind = KeyField::Kind;

std::optional<KeyField> field_named(std::string_view text) {
    const std::string name = lower_case(trim(text));
    constexpr std::string_view header = "header:";
    if (name.starts_with(header)) {
        const std::string_view header_name = trim(std::string_view(name).substr(header.size()));
        if (!is_word(header_name, "-_.")) return std::nullopt;
        return KeyField{Kind::header, std::string(header_name)};
    }
    const auto* const found = std::ranges::find(KeyField::descriptors, name, &KeyField::Descriptor::name);
    if (found == KeyField::descriptors.end() || name == "header") return std::nullopt;
    return KeyField{static_cast<Kind>(found - KeyField::descriptors.begin())};
}

std::string network_value(const KeyField& field, const Network& client, const AddressOptions& options) {
    return client.widened(bits_in_key(field, client, options)).text();
}

std::string country_value(std::string_view text) {
    const bool is_code = text.size() == 2 && std::ranges::all_of(text, is_letter);
    return is_code ? boost::to_upper_copy(std::string(text), std::locale::classic()) : "";
}

// PHP writes "UID:SCRIPT".
std::string uid_value(std::string_view text) {
    const auto uid = parse_number(trim(text.substr(0, text.find(':'))));
    return uid ? std::to_string(*uid) : "";
}

std::string asn_value(std::string_view text) {
    const auto number = parse_number(equal_ignoring_case(text.substr(0, 2), "AS") ? text.substr(2) : text);
    return number && *number > 0 && *number <= UINT32_MAX ? std::to_string(*number) : "";
}

// Normalises a header's value, so that folding, case and the amount of white space do not make another key.
std::string header_value(std::string_view value) {
    std::string single;
    for (const char c : trim(value)) {
        const bool blank = c == ' ' || is_control(c);
        if (!blank || !single.ends_with(' ')) single += blank ? ' ' : c;
    }
    return fold_case(single);
}

void append_key_part(std::string& key, const KeyField& field, std::string_view value) {
    const std::string_view kind = field.descriptor().name;
    const std::string shortened = value.size() > max_key_value ? shortened_by_hash(value, max_key_value) : "";
    std::string_view rest = shortened.empty() ? value : shortened;
    key.reserve(key.size() + kind.size() + 1 + rest.size());
    key += kind;
    if (field.kind == Kind::global) return;
    if (field.kind == Kind::header) key.append(1, ':').append(field.header);
    key += ':';
    for (std::size_t at = 0; (at = std::min(rest.find(','), rest.find('\\'))) != std::string_view::npos;) {
        key.append(rest.substr(0, at)).append({'\\', rest[at]});
        rest.remove_prefix(at + 1);
    }
    key += rest;
}

TypedKeyPart typed_part(std::string_view text) {
    auto colon = text.find(':');
    if (equal_ignoring_case(trim(text.substr(0, colon)), "header") && colon != std::string_view::npos)
        colon = text.find(':', colon + 1);
    const auto field = field_named(text.substr(0, colon));
    if (field && colon != std::string_view::npos) return {field, std::string(text.substr(colon + 1))};
    // A bare word is a value, since a login may well be "user". Only "global" names a field by itself.
    if (field && field->kind == Kind::global) return {field, std::string(text)};
    return {.text = std::string(text)};
}

}  // namespace

KeyField KeyField::parse(std::string_view text) {
    if (const auto field = field_named(text)) return *field;
    std::string names;
    for (const Descriptor& one : std::span(descriptors).first(descriptors.size() - 1))
        names.append(names.empty() ? "" : ", ").append(one.name).append(one.name == "header" ? ":NAME" : "");
    throw BadValue(in_quotes(text) + " is not " + names + " or global");
}

std::string KeyField::name() const {
    return kind == Kind::header ? "header:" + header : std::string(descriptor().name);
}

std::string normal_login(std::string_view login, const AddressOptions& options) {
    std::string normal = normal_address(login, options.tag_separators);
    if (!normal.empty() && !options.login_domain.empty() && normal.find('@') == std::string::npos)
        normal += '@' + options.login_domain;
    return normal;
}

std::string address_of_login(const std::string& login, const AddressOptions& options) {
    if (!is_plain_address(login)) return "";
    return login.find('@') != std::string::npos || options.login_domain.empty() ? login
                                                                                : login + '@' + options.login_domain;
}

std::string owner_of(const Message& message, const AddressOptions& options) {
    return message.user.empty() ? key_part({Kind::sender}, normal_address(message.sender, options.tag_separators))
                                : key_part({Kind::user}, normal_login(message.user, options));
}

std::string normal_value(const KeyField& field, std::string_view value, const AddressOptions& options) {
    if (field.kind == Kind::user) return normal_login(value, options);
    if (field.is_address()) return normal_address(mailbox_of(value), options.tag_separators);
    if (field.is_domain()) {
        if (value.starts_with('@')) value.remove_prefix(1);
        const std::string domain = value.find('@') == std::string_view::npos ? normal_domain(value) : "";
        return field.kind == Kind::provider ? provider_of(domain, options.provider_names) : domain;
    }
    if (field.kind == Kind::header) return header_value(value);
    if (field.kind == Kind::php_user) return uid_value(value);
    if (field.kind == Kind::global) return equal_ignoring_case(value, "global") ? "global" : "";
    if (field.is_location()) return field.kind == Kind::country ? country_value(value) : asn_value(value);
    const auto network = Network::parse(value);
    return network ? network_value(field, *network, options) : "";
}

Origin::Origin(const Message& of, const AddressOptions& with)
    : message(&of),
      options(&with),
      user(normal_login(of.user, with)),
      sender(normal_address(of.sender, with.tag_separators)),
      client(Network::parse(of.client)) {}

std::string_view Origin::view_of(const KeyField& field, std::string_view recipient, std::string& buffer) const {
    switch (field.kind) {
    case Kind::user: return user;
    case Kind::user_domain: return domain_of(user);
    case Kind::sender: return sender;
    case Kind::sender_domain: return domain_of(sender);
    case Kind::recipient: return recipient;
    case Kind::recipient_domain: return domain_of(recipient);
    case Kind::provider: {
        const auto found = message->providers.find(std::string(domain_of(recipient)));
        if (found != message->providers.end()) return found->second;
        return buffer = provider_of(domain_of(recipient), options->provider_names);
    }
    case Kind::client:
        if (!client) return "";
        // A dotted quad has only one spelling, and inet_ntop() is slow.
        if (std::ranges::all_of(message->client, [](char c) { return is_digit(c) || c == '.'; }))
            return message->client;
        return buffer = network_value(field, *client, *options);
    case Kind::network: return buffer = client && message->shows_place() ? network_value(field, *client, *options) : "";
    case Kind::country: return message->country;
    case Kind::asn: return message->asn;
    case Kind::global: return "global";
    case Kind::php_user:
    case Kind::header: break;
    }
    const auto found = message->headers.find(std::string(field.header_name()));
    if (found == message->headers.end()) return "";
    if (field.kind == Kind::header && decodes_headers && may_have_encoded_words(found->second))
        return buffer = normal_value(field, decoded_header(found->second), *options);
    return buffer = normal_value(field, found->second, *options);
}

bool Origin::is_internal(std::string_view recipient) const {
    const std::size_t at = recipient.rfind('@');
    // An MTA may send such an address on to the domain that is hidden in its local part.
    if (recipient.substr(0, at).find_first_of("@%!") != std::string_view::npos) return false;
    if (at == std::string_view::npos) return true;
    if (user.ends_with(recipient.substr(at))) return true;
    for (std::size_t start = at + 1; start != std::string_view::npos; start = recipient.find('.', start + 1))
        if (options->own_domains.contains(recipient.substr(start))) return true;
    return false;
}

std::optional<Origin> Origin::with_encoded_headers() const {
    const auto is_encoded = [](const auto& header) { return may_have_encoded_words(header.second); };
    if (std::ranges::none_of(message->headers, is_encoded)) return std::nullopt;
    Origin encoded = *this;
    encoded.decodes_headers = false;
    return encoded;
}

std::string Origin::value_of(const KeyField& field, std::string_view recipient) const {
    std::string buffer;
    return std::string(view_of(field, recipient, buffer));
}

std::string key_part(const KeyField& field, std::string_view value) {
    std::string part;
    append_key_part(part, field, value);
    return part;
}

std::optional<std::string> key_of(const Per& per, const Origin& origin, std::string_view recipient) {
    std::string key;
    std::string buffer;
    for (const KeyField& field : per) {
        const std::string_view value = origin.view_of(field, recipient, buffer);
        if (value.empty()) return std::nullopt;
        if (!key.empty()) key += ',';
        append_key_part(key, field, value);
    }
    return key;
}

std::optional<std::string> key_of(const Per& per, const ValueOfField& value_of) {
    std::string key;
    for (const KeyField& field : per) {
        const std::string value = value_of(field);
        if (value.empty()) return std::nullopt;
        if (!key.empty()) key += ',';
        append_key_part(key, field, value);
    }
    return key;
}

ValueOfField values_in(std::string_view key) {
    return [parts = split_typed_key(key)](const KeyField& field) -> std::string {
        const auto own_value = [&](const KeyField& of) {
            const auto part = std::ranges::find(parts, of, &TypedKeyPart::field);
            return part == parts.end() ? "" : unescaped(part->text);
        };
        if (field.kind == Kind::global) return "global";
        const std::string value = own_value(field);
        return value.empty() && field.is_domain() ? std::string(domain_of(own_value(field.address_field()))) : value;
    };
}

std::vector<TypedKeyPart> split_typed_key(std::string_view text) {
    std::vector<TypedKeyPart> parts;
    for (std::size_t comma = 0; (comma = find_unescaped(text, ",")) != std::string_view::npos;
         text.remove_prefix(comma + 1))
        parts.push_back(typed_part(text.substr(0, comma)));
    parts.push_back(typed_part(text));
    return parts;
}

Per per_of(std::string_view key) {
    Per per;
    for (const TypedKeyPart& part : split_typed_key(key))
        if (part.field) per.push_back(*part.field);
    return per;
}

unsigned bits_in_key(const KeyField& field, const Network& client, const AddressOptions& options) {
    constexpr unsigned before_ipv4 = 96;
    if (field.kind == Kind::client) return client.is_ipv4() ? before_ipv4 + 32 : options.ipv6_prefix;
    return client.is_ipv4() ? before_ipv4 + options.ipv4_network : options.ipv6_network;
}

std::vector<KeyField::Kind> all_key_kinds() {
    std::vector<Kind> kinds(KeyField::descriptors.size());
    for (std::size_t i = 0; i < kinds.size(); ++i) kinds[i] = static_cast<Kind>(i);
    return kinds;
}

bool is_of_sending_side(const Per& per) {
    return !per.empty() && std::ranges::none_of(per, [](const KeyField& field) {
        return field.is_of_recipient() || field.kind == Kind::global;
    });
}

}  // namespace mailweir
