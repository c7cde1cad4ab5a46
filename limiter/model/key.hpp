// A key says whose allowance a message uses, as in "user:alice@example.org" or
// "sender:a@b.example,recipient_domain:c.example". These functions build keys from messages and take them apart.
// Values are normalised, so that all spellings of an address give the same key.
#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

#include "common/net/network.hpp"
#include "limiter/model/message.hpp"
#include "limiter/model/provider.hpp"

namespace mailweir {

struct AddressOptions {
    std::string tag_separators = "+";
    std::string login_domain;
    std::set<std::string, std::less<>> own_domains;  // one that begins with a dot stands for its subdomains
    unsigned ipv6_prefix = 64;
    unsigned ipv4_network = 24;
    unsigned ipv6_network = 48;
    ProviderNames provider_names;
    bool has_provider_names = false;  // they are the config's, so a typed name can be checked against them
    bool operator==(const AddressOptions&) const = default;
};

// PHP names the uid and the script in this header, as "33:form.php".
constexpr std::string_view php_header = "x-php-originating-script";

// One item of a rule's `per`.
struct KeyField {
    enum class Kind : std::uint8_t {
        user,
        user_domain,
        sender,
        sender_domain,
        recipient,
        recipient_domain,
        provider,
        client,
        network,
        country,
        asn,
        php_user,
        header,
        global  // it must stay the last
    };
    // What a value looks like, which decides how it is normalised and which patterns it takes.
    enum class Form : std::uint8_t { address, domain, network, location, header, none };
    struct Descriptor {
        std::string_view name;
        Form form;
        bool is_of_recipient;
        std::optional<Kind> domain_of;
    };
    // In the order of Kind.
    static constexpr std::array<Descriptor, static_cast<std::size_t>(Kind::global) + 1> descriptors{{
        {"user", Form::address, false, {}},
        {"user_domain", Form::domain, false, Kind::user},
        {"sender", Form::address, false, {}},
        {"sender_domain", Form::domain, false, Kind::sender},
        {"recipient", Form::address, true, {}},
        {"recipient_domain", Form::domain, true, Kind::recipient},
        {"provider", Form::domain, true, {}},
        {"client", Form::network, false, {}},
        {"network", Form::network, false, {}},
        {"country", Form::location, false, {}},
        {"asn", Form::location, false, {}},
        {"php_user", Form::header, false, {}},
        {"header", Form::header, false, {}},
        {"global", Form::none, false, {}},
    }};

    Kind kind = Kind::global;
    std::string header;  // lower case

    // Throws BadValue.
    static KeyField parse(std::string_view text);

    [[nodiscard]] const Descriptor& descriptor() const { return descriptors.at(static_cast<std::size_t>(kind)); }
    [[nodiscard]] std::string name() const;
    [[nodiscard]] bool is_of_recipient() const { return descriptor().is_of_recipient; }
    [[nodiscard]] bool is_network() const { return descriptor().form == Form::network; }
    [[nodiscard]] bool is_location() const { return descriptor().form == Form::location; }
    // Returns the lower-case name of the header that the value is from, or "".
    [[nodiscard]] std::string_view header_name() const {
        return kind == Kind::php_user ? php_header : std::string_view(header);
    }
    [[nodiscard]] bool is_from_header() const { return descriptor().form == Form::header; }
    [[nodiscard]] bool is_domain() const { return descriptor().form == Form::domain; }
    // Whether it is a recipient's domain or provider.
    [[nodiscard]] bool is_destination() const { return is_of_recipient() && is_domain(); }
    [[nodiscard]] bool is_address() const { return descriptor().form == Form::address; }
    // Returns the field whose domain this one is, or else this one.
    [[nodiscard]] KeyField address_field() const { return {descriptor().domain_of.value_or(kind), header}; }
    bool operator==(const KeyField&) const = default;
};
using Per = std::vector<KeyField>;

// Gives the normalised values of a message or a key, and "" for those that it lacks.
using ValueOfField = std::function<std::string(const KeyField&)>;

// In a key, a longer value is cut and hashed.
constexpr std::size_t max_key_value = 256;

// Returns how many bits of this client's address a key of the field has, as Network counts them.
unsigned bits_in_key(const KeyField& field, const Network& client, const AddressOptions& options);

// Returns every kind, in the order of the enum.
std::vector<KeyField::Kind> all_key_kinds();

std::string normal_login(std::string_view login, const AddressOptions& options);

// Returns the address at which a login gets mail, or "" if it has none.
std::string address_of_login(const std::string& login, const AddressOptions& options);
// Returns the key of a message's login, or without one of its envelope sender.
std::string owner_of(const Message& message, const AddressOptions& options);

// Returns any spelling of a field's value in the form that keys have, or "" if it cannot be a value of that field.
std::string normal_value(const KeyField& field, std::string_view value, const AddressOptions& options);

// The sending side of a message, normalised once for all rules. The message and the options must outlive it.
struct Origin {
    Origin(const Message& of, const AddressOptions& with);

    // Returns "" if the message lacks the field. The recipient must be normalised.
    [[nodiscard]] std::string value_of(const KeyField& field, std::string_view recipient) const;
    // The same without a copy. A value that has to be worked out is put in the buffer.
    std::string_view view_of(const KeyField& field, std::string_view recipient, std::string& buffer) const;
    // Whether the recipient, which must be normalised, is in the login's domain or in one of the site's own.
    [[nodiscard]] bool is_internal(std::string_view recipient) const;
    // Returns this origin with its headers' encoded words left as they are, or nothing if it has none. Stored freezes
    // and overrides may name a header in that spelling.
    [[nodiscard]] std::optional<Origin> with_encoded_headers() const;

    const Message* message;
    const AddressOptions* options;
    std::string user;
    std::string sender;
    std::optional<Network> client;
    bool decodes_headers = true;
};

// "sender:a@b.example". A comma in the value is escaped and a long value is cut and hashed, so keys stay apart and
// short.
std::string key_part(const KeyField& field, std::string_view value);

// Returns nothing if the message lacks one of the values.
std::optional<std::string> key_of(const Per& per, const Origin& origin, std::string_view recipient);
std::optional<std::string> key_of(const Per& per, const ValueOfField& value_of);

// Returns the values that a key tells of: its own, the domains of its addresses, and that of `global`.
ValueOfField values_in(std::string_view key);

// One part of a key as an operator types it: "sender:a@b.example", or only the value.
struct TypedKeyPart {
    std::optional<KeyField> field;
    std::string text;  // with its backslashes and blanks
};
std::vector<TypedKeyPart> split_typed_key(std::string_view text);

// Returns the fields that a key's parts name. Parts that name none are skipped.
Per per_of(std::string_view key);

// Whether keys of this `per` depend only on who sends. Only such keys can be frozen.
bool is_of_sending_side(const Per& per);

}  // namespace mailweir
