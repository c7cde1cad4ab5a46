#include "limiter/controls/directive_exchange.hpp"

#include "common/storage/record.hpp"
#include "limiter/controls/directive_migration.hpp"

namespace mailweir {

void DirectiveExchange::run(TimePoint now) {
    if (merge(hash_.send({}, std::exchange(drops_, {})), now)) sent_edition_ = 0;
    const auto [changed, edition] = ours_.changes_since(sent_edition_);

    Items puts;
    for (const Directive& directive : changed)
        if (hash_.lacks(directive.name(), directive.changed) && !directive.may_be_forgotten(now))
            puts.push_back({directive.name(), directive.changed, pack(directive)});
    if (puts.empty() || !merge(hash_.send(puts), now)) sent_edition_ = edition;
}

bool DirectiveExchange::merge(const std::optional<Items>& theirs, TimePoint now) {
    if (!theirs) return false;
    std::vector<Directive> directives;
    for (const NewestWinsHash::Item& item : *theirs) {
        const Directive& directive = directives.emplace_back(migrated(unpack<StoredDirective>(item.record).directive));
        // A record under an old spelling is dropped, and so is put again under the new one.
        if (directive.name() != item.name || directive.may_be_forgotten(now)) drops_.push_back(item);
    }
    ours_.merge(directives);
    return true;
}

}  // namespace mailweir
