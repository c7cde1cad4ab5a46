// A KeyPattern says which keys an operator means, as in "user:@example.org" or
// "sender:news@example.org,recipient_domain:*". It has a Pattern for each field of a key, or for only one, and then
// matches every key that has such a value.
#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "limiter/model/pattern_list.hpp"

namespace mailweir {

struct KeyPattern {
    // Reads text whose parts all name their field, such as that of text(). Throws BadValue.
    static KeyPattern parse(std::string_view text, const AddressOptions& options);
    // Returns the pattern that matches just this key.
    static KeyPattern of_key(std::string_view key);

    [[nodiscard]] Per per() const;
    // Returns the key, if every part is one value.
    [[nodiscard]] std::optional<std::string> key() const;
    [[nodiscard]] std::string text() const;

    // Whether it is for keys of this kind.
    [[nodiscard]] bool fits(const Per& of_key) const;
    [[nodiscard]] bool matches(const Per& of_key, const ValueOfField& value_of) const;
    [[nodiscard]] bool matches_key(std::string_view key) const;

    bool operator==(const KeyPattern&) const = default;

    std::vector<Pattern> parts;
};

// Returns each way to read the text as a pattern for whole keys of these kinds, or if there is none, for one of their
// fields. A bare value may have several. It returns none if the text names other fields, and throws BadValue if the
// fields fit and the values do not.
std::vector<KeyPattern> readings_of(std::string_view text, const std::vector<Per>& kinds,
                                    const AddressOptions& options);

// Reads a pattern where the field is given, as in a list. The text may name that field, as a key does. Throws BadValue.
Pattern parse_item(std::string_view text, const KeyField& field, const AddressOptions& options);

// Returns the key as an operator must type it to mean that key alone. Keys are shown in this form, since a sender may
// put a "*" in its address.
std::string key_as_typed(std::string_view key);
// The way back. Text that is not one key stays as it is.
std::string key_of_typed(const std::string& typed);

// KeyPatterns finds, among many, those that match a key. It gives their positions in the order of add().
class KeyPatterns {
public:
    void add(KeyPattern pattern);
    [[nodiscard]] std::optional<std::size_t> position_of(const KeyPattern& pattern) const;

    [[nodiscard]] std::vector<std::size_t> all(const std::string& key, const Per& per,
                                               const ValueOfField& value_of) const;
    // More parts win over fewer. Then a value wins over a domain or a network, those over subdomains, and those over a
    // glob. Then the earlier field of the key wins, and then the narrower or longer pattern.
    [[nodiscard]] std::optional<std::size_t> most_specific(const std::string& key, const Per& per,
                                                           const ValueOfField& value_of) const;

    bool operator==(const KeyPatterns& other) const { return patterns_ == other.patterns_; }

private:
    struct OfField {
        KeyField field;
        PatternList first_parts;
        std::vector<std::size_t> positions;
    };

    std::vector<KeyPattern> patterns_;
    std::unordered_map<std::string, std::size_t> by_text_;  // under its key, if it is one key
    std::vector<OfField> by_field_;                         // all but those that are one key of several parts
};

}  // namespace mailweir
