// A Pattern says which values of one field an operator means. The config's lists and overrides and all commands read
// and match patterns with this class, so that the same text means the same mail everywhere.
//
//   alice@example.org   one value, in any spelling
//   @example.org        all addresses of a domain
//   .example.org        all of its subdomains
//   192.0.2.0/24        the clients in a network
//   news-*@example.org  a glob, with * and ?
//
// A backslash takes the next character as it stands. In front of text that is no glob, it takes all of it so.
#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "common/base/failure.hpp"
#include "common/net/network.hpp"
#include "limiter/model/key.hpp"

namespace mailweir {

struct Pattern {
    enum class Form : std::uint8_t { glob, subdomains, domain, network, value };

    // Throws BadValue, which says why the text would match nothing and what to write instead.
    static Pattern parse(std::string_view text, const KeyField& field, const AddressOptions& options);
    // The value must be normalised.
    static Pattern of_value(const KeyField& field, std::string_view value);

    // The value must be normalised. Nothing matches "", which stands for a missing value.
    [[nodiscard]] bool matches(std::string_view normal) const;
    [[nodiscard]] bool matches(const Network& client) const;
    // Returns a normalised value that it matches. Every pattern that parse() accepts with these options has one.
    [[nodiscard]] std::optional<std::string> example(const AddressOptions& options) const;
    // Returns text that parse() reads as this pattern.
    [[nodiscard]] std::string text() const;

    bool operator==(const Pattern&) const = default;

    KeyField field;
    Form form = Form::value;
    std::string value;  // normalised, and with the "@" or "." of a domain
    std::optional<Network> network;
};

// Under these, values that are normal already under any options stay as they are.
const AddressOptions& neutral_options();

}  // namespace mailweir
