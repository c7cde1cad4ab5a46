#include "delayq/model/tags.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/hash.hpp"

namespace mailweir {
namespace {

// An operator may leave out a key's kind, so holds are also tagged by the bare value that their key begins with.
Tag tag_of_first_value(std::string_view key) {
    return hash64("value " + split_typed_key(key).front().value);
}

}  // namespace

std::vector<Tag> tags_of(const Entry& entry, const AddressOptions& options) {
    using Kind = KeyField::Kind;
    const Origin origin(entry.envelope.message, options);
    std::vector<Tag> tags;
    const auto add_value_of = [&](const KeyField& field) {
        if (const std::string value = origin.value_of(field, ""); !value.empty())
            tags.push_back(tag_of_key(key_part(field, value)));
    };
    static const std::vector<Kind> kinds = all_key_kinds();
    for (const Kind kind : kinds)
        if (kind != Kind::header && is_of_sending_side({{kind}})) add_value_of({kind});
    for (const auto& [name, value] : entry.envelope.message.headers) add_value_of({Kind::header, name});
    for (const Part& part : entry.parts) {
        for (const Hold& hold : part.standing.holds) {
            tags.push_back(tag_of_rule(hold.rule));
            if (!hold.key.empty()) tags.insert(tags.end(), {tag_of_key(hold.key), tag_of_first_value(hold.key)});
        }
    }
    std::ranges::sort(tags);
    tags.erase(std::ranges::unique(tags).begin(), tags.end());
    // A large set is kept if it covers the new one, or a message for thousands of domains would be indexed anew as each
    // of them leaves.
    constexpr std::size_t many = 100;
    return tags.size() > many && std::ranges::includes(entry.tags, tags) ? entry.tags : tags;
}

std::string edition_of_tags(const AddressOptions& options) {
    // Raise the number when tags_of() comes to give other tags for the same entry.
    return fmt::format("1 {} {} {} {}", all_key_kinds().size(), options.ipv6_prefix, options.login_domain,
                       options.tag_separators);
}

Tag tag_of_rule(std::string_view rule) {
    return hash64("rule " + std::string(rule));
}

Tag tag_of_key(std::string_view key) {
    return hash64(key);
}

Tag tag_of_directive(std::string_view key) {
    const std::vector<TypedKeyPart> parts = split_typed_key(key);
    if (parts.size() > 1)
        for (const auto& [field, value] : parts)
            if (field && is_of_sending_side({*field})) return tag_of_key(key_part(*field, value));
    return tag_of_key(key);
}

std::vector<Tag> tags_of_typed_key(std::string_view typed, const AddressOptions& options) {
    const TypedKeyPart first = split_typed_key(typed).front();
    std::set<Tag> tags{tag_of_first_value(typed)};
    for (const KeyField::Kind kind : all_key_kinds()) {
        const KeyField field = first.field.value_or(KeyField{kind, "any"});
        if (const std::string value = normal_value(field, first.value, options); !value.empty())
            // The second finds mail that a freeze has yet to be applied to.
            tags.insert({tag_of_first_value(key_part(field, value)), tag_of_key(key_part(field, value))});
    }
    return {tags.begin(), tags.end()};
}

}  // namespace mailweir
