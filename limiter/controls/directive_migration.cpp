#include "limiter/controls/directive_migration.hpp"

#include <algorithm>

namespace mailweir {
namespace {

struct SeparateLimits {
    std::map<std::string, std::uint64_t> distinct;  // by field
    std::map<std::string, std::uint64_t> failures;  // by the limit's name

    void add_to(LimitSet& limits) const {
        for (const auto& [field, amount] : distinct) limits.set({LimitKind::distinct, field}, amount);
        for (const auto& [name, amount] : failures)
            if (const auto id = LimitId::parse(name)) limits.set(*id, amount);
    }
};
BOOST_DESCRIBE_STRUCT(SeparateLimits, (), (distinct, failures))

struct SeparateLimitsBeneath {
    std::optional<SeparateLimits> beneath;
};
BOOST_DESCRIBE_STRUCT(SeparateLimitsBeneath, (), (beneath))

// Whether the directive is for one key, and not for a pattern.
bool names_one_key(const Directive& directive) {
    const std::string& key = directive.counter.key;
    const KeyPattern read = directive.pattern();
    // A stored address is normal already. If reading changes it, as a second pass over an SRS address can, the text
    // lacks the backslash that prevents that.
    const bool lacks_backslash = key.find('\\') == std::string::npos && read.key().value_or(key) != key &&
                                 std::ranges::any_of(read.per(), &KeyField::is_address);
    return lacks_backslash || read == KeyPattern::of_key(key);
}

}  // namespace

StoredDirective Codec<StoredDirective>::read(PackReader& in) {
    PackReader own = in;
    PackReader permanent = in;
    auto directive = read_value<Directive>(in);
    if (directive.kind != Directive::Kind::override) return {std::move(directive)};
    read_value<SeparateLimits>(own).add_to(directive.limits);
    if (const auto separate = read_value<SeparateLimitsBeneath>(permanent).beneath; separate && directive.beneath)
        separate->add_to(directive.beneath->limits);
    return {std::move(directive)};
}

Directive migrated(Directive directive) {
    // A back-off is found by its counter, so it has the plain key in every version.
    if (directive.kind != Directive::Kind::back_off && names_one_key(directive))
        directive.counter.key = key_as_typed(directive.counter.key);
    return directive;
}

}  // namespace mailweir
