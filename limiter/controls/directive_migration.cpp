#include "limiter/controls/directive_migration.hpp"

#include <algorithm>

namespace mailweir {
namespace {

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

Directive migrated(Directive directive) {
    // A back-off is found by its counter, so it has the plain key in every version.
    if (directive.kind != Directive::Kind::back_off && names_one_key(directive))
        directive.counter.key = key_as_typed(directive.counter.key);
    return directive;
}

std::vector<Directive> migrated(std::vector<Directive> directives) {
    for (Directive& directive : directives) directive = migrated(std::move(directive));
    return directives;
}

}  // namespace mailweir
