#include "delayq/model/tags.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/hash.hpp"
#include "common/base/text.hpp"

namespace mailweir {
namespace {

// An operator may leave out a key's kind, so holds are also tagged by the bare value that their key begins with.
Tag tag_of_first_value(std::string_view key) {
    return hash64("value " + unescaped(split_typed_key(key).front().text));
}

void add_tags_of_hold(const std::string& key, std::vector<Tag>& tags) {
    tags.insert(tags.end(), {tag_of_key(key), tag_of_first_value(key)});
    if (find_unescaped(key, ",") == std::string::npos) return;
    for (const Pattern& part : KeyPattern::of_key(key).parts)
        tags.push_back(tag_of_key(key_part(part.field, part.value)));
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
        if (kind != Kind::header && kind != Kind::network && is_of_sending_side({{kind}})) add_value_of({kind});
    for (const auto& [name, value] : entry.envelope.message.headers) add_value_of({Kind::header, name});
    for (const Part& part : entry.parts) {
        if (part.standing.stranded) tags.push_back(tag_of_stranded_mail());
        for (const Hold& hold : part.standing.holds) {
            if (hold.stalled && part.standing.is_in_backlog())
                tags.push_back(tag_of_stalled_backlog({hold.rule, hold.key}));
            if (hold.kind == HoldKind::paced && part.standing.awaits_hours())
                tags.push_back(tag_of_backlog_outside_hours(hold.counter()));
            tags.push_back(tag_of_rule(hold.rule));
            if (!hold.key.empty()) add_tags_of_hold(hold.key, tags);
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
    // Change the numbers when tags_of() comes to give other tags for the same entry.
    return fmt::format("2 10 {} {} {}", options.ipv6_prefix, options.login_domain, options.tag_separators);
}

Tag tag_of_rule(std::string_view rule) {
    return hash64("rule " + std::string(rule));
}

Tag tag_of_stranded_mail() {
    return hash64("stranded");
}

Tag tag_of_backlog_outside_hours(const CounterId& counter) {
    return hash64(fmt::format("outside hours {} {}", counter.rule, counter.key));
}

Tag tag_of_stalled_backlog(const CounterId& counter) {
    return hash64(fmt::format("stalled {} {}", counter.rule, counter.key));
}

Tag tag_of_key(std::string_view key) {
    return hash64(key);
}

std::optional<Tag> tag_of(const Pattern& pattern) {
    using Kind = KeyField::Kind;
    if (pattern.field.kind == Kind::network) return std::nullopt;
    if (pattern.form == Pattern::Form::value) return tag_of_key(key_part(pattern.field, pattern.value));
    if (pattern.form != Pattern::Form::domain || pattern.field.is_of_recipient()) return std::nullopt;
    const KeyField domain{pattern.field.kind == Kind::user ? Kind::user_domain : Kind::sender_domain};
    return tag_of_key(key_part(domain, pattern.value.substr(1)));
}

std::optional<Tag> tag_of(const KeyPattern& pattern) {
    for (const Pattern& part : pattern.parts)
        if (const auto tag = tag_of(part); tag && is_of_sending_side({part.field})) return tag;
    return tag_of(pattern.parts.front());
}

std::vector<Tag> tags_of_typed_key(std::string_view typed, const AddressOptions& options) {
    const TypedKeyPart first = split_typed_key(typed).front();
    std::vector<Per> kinds;
    for (const KeyField::Kind kind : all_key_kinds())
        if (kind != KeyField::Kind::network)  // a bare address finds that by its first value
            kinds.push_back({first.field.value_or(KeyField{kind, kind == KeyField::Kind::header ? "any" : ""})});
    std::set<Tag> tags;
    if (const KeyField network{KeyField::Kind::network}; !first.field && Network::parse(first.text))
        tags.insert(tag_of_first_value(key_part(network, normal_value(network, first.text, options))));
    for (const KeyPattern& reading : readings_of(typed.substr(0, find_unescaped(typed, ",")), kinds, options)) {
        const auto tag = tag_of(reading);
        if (!tag) return {};
        tags.insert(*tag);
        if (const auto key = reading.key(); key && !first.field) tags.insert(tag_of_first_value(*key));
    }
    return {tags.begin(), tags.end()};
}

}  // namespace mailweir
