#include "limiter/model/limits.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "limiter/model/key.hpp"

namespace mailweir {
namespace {

std::string noun_of_field(const std::string& field) {
    if (field == "asn") return "autonomous system";
    if (const auto colon = field.find(':'); colon != std::string::npos) return field.substr(colon + 1) + " header";
    std::string noun = field;
    std::ranges::replace(noun, '_', ' ');
    return noun;
}

}  // namespace

std::vector<std::string_view> limit_kind_names() {
    std::vector<std::string_view> names(limit_descriptors.size());
    std::ranges::transform(limit_descriptors, names.begin(), &LimitDescriptor::name);
    return names;
}

std::optional<LimitId> LimitId::parse(std::string_view name) {
    const std::size_t dot = name.find('.');
    const auto* found = std::ranges::find(limit_descriptors, lower_case(name.substr(0, dot)), &LimitDescriptor::name);
    if (found == limit_descriptors.end()) return std::nullopt;
    LimitId id{found->kind};
    if (id.is_on_values() != (dot != std::string_view::npos)) return std::nullopt;
    if (id.is_on_values()) id.field = KeyField::parse(name.substr(dot + 1)).name();
    return id;
}

std::string LimitId::name() const {
    return std::string(descriptor().name) + (field.empty() ? "" : '.' + field);
}

std::uint64_t LimitId::parse_amount(std::string_view text) const {
    if (equal_ignoring_case(text, "unlimited")) return unlimited;
    try {
        if (is_in_percent()) return is_in_fine_percent() ? parse_fine_percent(text) : parse_percent(text);
    } catch (const BadValue& error) {
        throw BadValue(fmt::format("{} is {}, and {}", name(), in_quotes(text), error.what()));
    }
    const std::uint64_t amount = is_in_bytes() ? parse_size(text) : parse_number(text).value_or(0);
    if (amount > 0 && amount <= descriptor().highest) return amount;
    throw BadValue(fmt::format(R"({} is not a limit: give {}, or "unlimited")", in_quotes(text),
                               is_in_bytes() ? "a size" : fmt::format("a number from 1 to {}", descriptor().highest)));
}

std::string LimitId::format_amount(std::uint64_t amount) const {
    if (amount == unlimited) return "unlimited";
    if (is_in_fine_percent()) return format_fine_percent(amount);
    return is_in_bytes() ? format_size(amount) : std::to_string(amount) + (is_in_percent() ? "%" : "");
}

std::string LimitId::in_words(std::uint64_t amount) const {
    std::string noun = is_on_values() ? noun_of_field(field) : std::string(descriptor().noun);
    if (descriptor().unit == LimitDescriptor::Unit::number && amount != 1) {
        noun = noun.ends_with("ry") ? noun.substr(0, noun.size() - 1) + "ies" : noun + 's';
    }
    // "1 recipient" would read as a limit on recipients.
    if (is_on_values() && (amount != 1 || field == "recipient")) noun.insert(0, "different ");
    return format_amount(amount) + ' ' + noun;
}

void LimitSet::set(const LimitId& id, std::uint64_t amount) {
    if (id.is_on_mail()) {
        on_mail_[id.metric()] = amount;
        return;
    }
    auto place = std::ranges::lower_bound(others_, id, {}, &Limit::id);
    if (place == others_.end() || place->id != id) place = others_.insert(place, {id});
    place->amount = amount;
}

std::optional<std::uint64_t> LimitSet::find(const LimitId& id) const {
    if (id.is_on_mail()) return on_mail_[id.metric()] == 0 ? std::nullopt : std::optional(on_mail_[id.metric()]);
    const auto found = std::ranges::find(others_, id, &Limit::id);
    return found == others_.end() ? std::nullopt : std::optional(found->amount);
}

Amounts LimitSet::on_mail() const {
    Amounts amounts;
    for (const Metric metric : all_metrics) amounts[metric] = (*this)[metric];
    return amounts;
}

std::vector<Limit> LimitSet::all() const {
    std::vector<Limit> limits;
    for (const Metric metric : all_metrics)
        if (on_mail_[metric] != 0) limits.push_back({LimitId::of(metric), on_mail_[metric]});
    limits.insert(limits.end(), others_.begin(), others_.end());
    return limits;
}

std::vector<Limit> LimitSet::finite() const {
    std::vector<Limit> limits = all();
    std::erase_if(limits, [](const Limit& limit) { return limit.amount == unlimited; });
    return limits;
}

void LimitSet::apply(const LimitSet& override) {
    for (const Metric metric : all_metrics)
        if (override.on_mail_[metric] != 0) on_mail_[metric] = override.on_mail_[metric];
    for (Limit& limit : others_) limit.amount = override.find(limit.id).value_or(limit.amount);
}

void LimitSet::lift_all() {
    on_mail_ = no_limits;
    for (Limit& limit : others_) limit.amount = unlimited;
}

void Codec<LimitSet>::write(PackWriter& out, const LimitSet& limits) {
    std::map<std::string, std::uint64_t> by_name;
    for (const auto& [id, amount] : limits.all()) by_name[id.name()] = amount;
    write_value(out, by_name);
}

LimitSet Codec<LimitSet>::read(PackReader& in) {
    LimitSet limits;
    for (const auto& [name, amount] : read_value<std::map<std::string, std::uint64_t>>(in)) {
        const auto id = LimitId::parse(name);
        if (!id && in.is_strict()) throw BadValue("a record has the unknown limit " + name);
        if (id && amount != 0) limits.set(*id, amount);
    }
    return limits;
}

}  // namespace mailweir
