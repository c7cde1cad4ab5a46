#include "limiter/model/key_pattern.hpp"

#include <algorithm>
#include <exception>
#include <tuple>
#include <utility>

#include <fmt/format.h>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

// A key may stand for a whole network, and a pattern cannot be narrower than that.
Pattern part_of_key(std::string_view text, const KeyField& field, const AddressOptions& options) {
    Pattern part = Pattern::parse(text, field, options);
    if (!part.network || part.network->bits() < bits_in_key(field, *part.network, options)) return part;
    const std::string value = normal_value(field, part.value, options);
    return {field, Pattern::Form::value, value, Network::parse(value)};
}

void refuse_repeated_field(std::string_view text, const Per& per) {
    for (const KeyField& field : per)
        if (std::ranges::count(per, field) > 1)
            throw BadValue(
                fmt::format("{} names {} twice: give one key at a time, or a pattern", in_quotes(text), field.name()));
}

class Readings {
public:
    Readings(std::string_view text, const AddressOptions& options) : typed_(split_typed_key(text)), options_(options) {}

    void try_as(const Per& per) {
        const auto may_be = [](const TypedKeyPart& part, const KeyField& field) {
            return part.field.value_or(field) == field;
        };
        if (!std::ranges::equal(typed_, per, may_be)) return;
        if (per.front().kind == KeyField::Kind::global && !typed_.front().field) return;
        try {
            KeyPattern pattern;
            for (std::size_t i = 0; i < per.size(); ++i)
                pattern.parts.push_back(part_of_key(typed_[i].text, per[i], options_));
            if (std::ranges::count(found, pattern) == 0) found.push_back(std::move(pattern));
        } catch (const BadValue&) {
            if (!first_error) first_error = std::current_exception();
        }
    }

    std::vector<KeyPattern> found;
    std::exception_ptr first_error;

private:
    std::vector<TypedKeyPart> typed_;
    const AddressOptions& options_;
};

// No key begins with a blank.
std::string index_text(const KeyPattern& pattern) {
    const auto key = pattern.key();
    return key ? *key : ' ' + pattern.text();
}

int weight_of(const Pattern& part) {
    switch (part.form) {
    case Pattern::Form::glob: return 1;
    case Pattern::Form::subdomains: return 2;
    case Pattern::Form::domain:
    case Pattern::Form::network: return 3;
    case Pattern::Form::value: break;
    }
    return part.field.is_domain() ? 3 : 4;
}

auto specificity_of(const KeyPattern& pattern, const Per& per) {
    int weight = 0;
    std::size_t narrowness = 0;
    for (const Pattern& part : pattern.parts) {
        weight += weight_of(part);
        narrowness += part.network ? part.network->bits() : part.value.size();
    }
    const auto fields_after = per.end() - std::ranges::find(per, pattern.parts.front().field);
    return std::tuple(pattern.parts.size(), weight, fields_after, narrowness);
}

}  // namespace

KeyPattern KeyPattern::parse(std::string_view text, const AddressOptions& options) {
    KeyPattern pattern;
    for (const TypedKeyPart& part : split_typed_key(text)) {
        if (!part.field) throw BadValue(in_quotes(text) + " does not begin with its kind, such as user:");
        pattern.parts.push_back(part_of_key(part.text, *part.field, options));
    }
    return pattern;
}

KeyPattern KeyPattern::of_key(std::string_view key) {
    KeyPattern pattern;
    for (const TypedKeyPart& part : split_typed_key(key)) {
        Pattern& one =
            pattern.parts.emplace_back(Pattern::of_value(part.field.value_or(KeyField()), unescaped(part.text)));
        if (one.field.is_network()) one.network = Network::parse(one.value);
    }
    return pattern;
}

Per KeyPattern::per() const {
    Per per(parts.size());
    std::ranges::transform(parts, per.begin(), &Pattern::field);
    return per;
}

std::optional<std::string> KeyPattern::key() const {
    if (!std::ranges::all_of(parts, [](const Pattern& part) { return part.form == Pattern::Form::value; }))
        return std::nullopt;
    return key_of(per(),
                  [&](const KeyField& field) { return std::ranges::find(parts, field, &Pattern::field)->value; });
}

std::string KeyPattern::text() const {
    std::string text;
    for (const Pattern& part : parts) {
        text += (text.empty() ? "" : ",") + part.field.name();
        if (part.field.kind != KeyField::Kind::global) text += ':' + part.text();
    }
    return text;
}

bool KeyPattern::fits(const Per& of_key) const {
    return parts.size() == 1 ? std::ranges::count(of_key, parts.front().field) > 0
                             : std::ranges::equal(parts, of_key, {}, &Pattern::field);
}

bool KeyPattern::matches(const Per& of_key, const ValueOfField& value_of) const {
    return fits(of_key) &&
           std::ranges::all_of(parts, [&](const Pattern& part) { return part.matches(value_of(part.field)); });
}

bool KeyPattern::matches_key(std::string_view key) const {
    return matches(per_of(key), values_in(key));
}

std::vector<KeyPattern> readings_of(std::string_view text, const std::vector<Per>& kinds,
                                    const AddressOptions& options) {
    refuse_repeated_field(text, per_of(text));
    Readings readings(text, options);
    for (const Per& per : kinds) readings.try_as(per);
    if (readings.found.empty())
        for (const Per& per : kinds)
            for (const KeyField& field : per) readings.try_as({field});
    if (readings.found.empty() && readings.first_error) std::rethrow_exception(readings.first_error);

    // An IP address would pass for a login or a domain.
    const auto is_network = [](const KeyPattern& reading) { return reading.parts.front().field.is_network(); };
    if (Network::parse(text) && std::ranges::any_of(readings.found, is_network))
        std::erase_if(readings.found, [](const KeyPattern& reading) {
            return reading.parts.front().field.is_address() || reading.parts.front().field.is_domain();
        });
    return std::move(readings.found);
}

Pattern parse_item(std::string_view text, const KeyField& field, const AddressOptions& options) {
    const std::vector<TypedKeyPart> parts = split_typed_key(text);
    const auto& [named, rest] = parts.front();
    if (parts.size() > 1 || !named || named->kind == KeyField::Kind::global)
        return Pattern::parse(text, field, options);
    if (named != field)
        throw BadValue(fmt::format("{} is a key of {}, not of {}", in_quotes(text), named->name(), field.name()));
    return Pattern::parse(rest, field, options);
}

std::string key_as_typed(std::string_view key) {
    return key.empty() ? "" : KeyPattern::of_key(key).text();
}

std::string key_of_typed(const std::string& typed) {
    if (typed.find('\\') == std::string::npos) return typed;
    try {
        return KeyPattern::parse(typed, neutral_options()).key().value_or(typed);
    } catch (const BadValue&) {
        return typed;
    }
}

void KeyPatterns::add(KeyPattern pattern) {
    by_text_.emplace(index_text(pattern), patterns_.size());
    if (pattern.parts.size() == 1 || !pattern.key()) {
        const Pattern& first = pattern.parts.front();
        auto list = std::ranges::find(by_field_, first.field, &OfField::field);
        if (list == by_field_.end()) list = by_field_.insert(list, {first.field});
        list->first_parts.add(first);
        list->positions.push_back(patterns_.size());
    }
    patterns_.push_back(std::move(pattern));
}

std::optional<std::size_t> KeyPatterns::position_of(const KeyPattern& pattern) const {
    const auto found = by_text_.find(index_text(pattern));
    return found == by_text_.end() ? std::nullopt : std::optional(found->second);
}

std::vector<std::size_t> KeyPatterns::all(const std::string& key, const Per& per, const ValueOfField& value_of) const {
    std::vector<std::size_t> found;
    if (const auto whole = per.size() > 1 ? by_text_.find(key) : by_text_.end(); whole != by_text_.end())
        found.push_back(whole->second);
    for (const OfField& list : by_field_) {
        if (std::ranges::count(per, list.field) == 0) continue;
        const auto note = [&](std::size_t at) {
            const KeyPattern& pattern = patterns_[list.positions[at]];
            if (pattern.parts.size() == 1 || pattern.matches(per, value_of)) found.push_back(list.positions[at]);
            return false;
        };
        list.first_parts.find(value_of(list.field), std::ref(note));
    }
    return found;
}

std::optional<std::size_t> KeyPatterns::most_specific(const std::string& key, const Per& per,
                                                      const ValueOfField& value_of) const {
    if (patterns_.empty()) return std::nullopt;
    const std::vector<std::size_t> found = all(key, per, value_of);
    if (found.empty()) return std::nullopt;
    // Of two that are equally specific, the one that was added first wins.
    return std::ranges::max(found, {},
                            [&](std::size_t at) { return std::pair(specificity_of(patterns_[at], per), ~at); });
}

}  // namespace mailweir
