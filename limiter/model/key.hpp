// Keys say whose allowance a message uses: "user:alice@example.org", "sender:a@b.example,recipient_domain:c.example".
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "common/net/network.hpp"
#include "limiter/model/message.hpp"

namespace mailweir {

struct AddressOptions {
    std::string tag_separators = "+";
    std::string login_domain;
    unsigned ipv6_prefix = 64;
};

// One item of a rule's `per`.
struct KeyField {
    enum class Kind : std::uint8_t {
        user,
        user_domain,
        sender,
        sender_domain,
        recipient,
        recipient_domain,
        client,
        header,
        global
    };
    Kind kind = Kind::global;
    std::string header;  // lower case

    // Throws BadValue.
    static KeyField parse(std::string_view text);

    [[nodiscard]] std::string name() const;
    [[nodiscard]] bool is_of_recipient() const { return kind == Kind::recipient || kind == Kind::recipient_domain; }
    [[nodiscard]] bool is_domain() const;
    [[nodiscard]] bool is_address() const;
    bool operator==(const KeyField&) const = default;
};
using Per = std::vector<KeyField>;

std::string normal_login(std::string_view login, const AddressOptions& options);

// The value of a field in the form that keys have, from any spelling of it. Empty if it is not such a value.
std::string normal_value(const KeyField& field, std::string_view value, const AddressOptions& options);

// The sending side of a message, normalised once for all rules.
struct Origin {
    Origin(const Message& of, const AddressOptions& with);

    // Empty if the message lacks it. The recipient is normalised already.
    [[nodiscard]] std::string value_of(const KeyField& field, std::string_view recipient) const;
    // The same without a copy. A value that has to be worked out is put in the buffer.
    std::string_view view_of(const KeyField& field, std::string_view recipient, std::string& buffer) const;

    const Message* message;
    const AddressOptions* options;
    std::string user;
    std::string sender;
    std::optional<Network> client;
};

// "sender:a@b.example". A comma in the value is escaped and a long value is cut and hashed, so keys stay apart and
// short.
std::string key_part(const KeyField& field, std::string_view value);

// Nothing if the message lacks one of the values.
std::optional<std::string> key_of(const Per& per, const Origin& origin, std::string_view recipient);

// A key as a person types it: each part with its field, or bare.
struct TypedKeyPart {
    std::optional<KeyField> field;
    std::string value;
};
std::vector<TypedKeyPart> split_typed_key(std::string_view text);

// The fields of a key, but for parts that name none.
Per per_of(std::string_view key);

// Whether keys of this `per` are a sender's own, so that they can be frozen.
bool is_of_sending_side(const Per& per);

// The key, if the typed parts can be one of this `per`.
std::optional<std::string> key_from_typed(const Per& per, const std::vector<TypedKeyPart>& typed,
                                          const AddressOptions& options);

}  // namespace mailweir
