#include "limiter/rules/overrides.hpp"

#include <algorithm>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "common/mail/address.hpp"

namespace mailweir {

void Overrides::add(std::string_view name, const Amounts& limits, const Per& per, const AddressOptions& options) {
    if (name.find_first_of("*?") != std::string_view::npos)
        throw BadValue(in_quotes(name) + " is a glob, but an override is for a key, an @domain or a network");
    const std::vector<TypedKeyPart> typed = split_typed_key(name);
    std::vector<std::string> names;
    if (typed.size() == 1)
        names = names_of_one_value(typed.front(), per, options);
    else if (const auto key = key_from_typed(per, typed, options))
        names.push_back(*key);

    if (names.empty()) throw BadValue(in_quotes(name) + " is not a key of this rule's per, nor an @domain around one");
    for (const std::string& normal : names)
        if (!limits_.emplace(normal, limits).second)
            throw BadValue(in_quotes(name) + " repeats the override for " + printable(normal));
    for (const Metric metric : all_metrics) lowest_[metric] = std::min(lowest_[metric], limits[metric]);
    written_.emplace_back(name, limits);
}

std::vector<std::string> Overrides::names_of_one_value(const TypedKeyPart& part, const Per& per,
                                                       const AddressOptions& options) {
    std::vector<std::string> names;
    const bool is_dotted_word = part.value.find('@') == std::string::npos && part.value.find('.') != std::string::npos;
    for (const KeyField& field : per) {
        if (part.field.value_or(field) != field) continue;
        // "example.org" for a sender is a forgotten "@", not an address.
        if (field.is_address() && field.kind != KeyField::Kind::user && is_dotted_word) continue;
        const std::string value = field.is_address() && part.value.starts_with('@')
                                      ? '@' + normal_domain(domain_of(part.value))
                                      : normal_value(field, part.value, options);
        if (value.empty() || value == "@") continue;
        if (field.kind == KeyField::Kind::client) networks_.add(value);
        names.push_back(key_part(field, value));
    }
    return names;
}

const Amounts* Overrides::find(const std::string& key, const Per& per, const ValueOfField& value_of) const {
    if (limits_.empty()) return nullptr;
    if (const Amounts* whole = at(key)) return whole;

    const Amounts* around = nullptr;
    for (const KeyField& field : per) {
        const std::string value = value_of(field);
        const Amounts* exact = at(key_part(field, value));
        if (exact != nullptr && !field.is_domain()) return exact;
        if (around == nullptr) around = exact;
        if (around == nullptr && field.is_address()) around = at(key_part(field, '@' + std::string(domain_of(value))));
        const auto client = field.kind == KeyField::Kind::client ? Network::parse(value) : std::nullopt;
        if (around == nullptr && client)
            if (const auto network = networks_.narrowest_around(*client)) around = at(key_part(field, network->text()));
    }
    return around;
}

const Amounts* Overrides::at(const std::string& name) const {
    const auto found = limits_.find(name);
    return found == limits_.end() ? nullptr : &found->second;
}

}  // namespace mailweir
