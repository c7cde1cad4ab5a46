#include "limiter/controls/directive_exchange.hpp"

#include <fmt/format.h>

#include "common/base/random.hpp"
#include "common/storage/record.hpp"
#include "limiter/controls/directive_migration.hpp"
#include "limiter/controls/directive_script.hpp"

namespace mailweir {

void DirectiveExchange::run(TimePoint now) {
    if (send(std::exchange(drops_, {}), now)) sent_edition_ = 0;
    const auto [changed, edition] = ours_.changes_since(sent_edition_);

    std::vector<std::string> puts;
    for (const Directive& directive : changed)
        if (theirs_[directive.name()] < directive.changed && !directive.may_be_forgotten(now))
            puts.insert(puts.end(),
                        {"put", directive.name(),
                         fmt::format("{} {}", directive.changed.time_since_epoch().count(), pack(directive))});
    if (puts.empty() || !send(puts, now)) sent_edition_ = edition;
}

bool DirectiveExchange::send(const std::vector<std::string>& changes, TimePoint now) {
    static const RedisScript script{std::string(directive_script), RedisScript::Keys::declared};
    const std::string new_edition = random_token(16);
    RedisCommand arguments{their_edition_, new_edition};
    arguments.insert(arguments.end(), changes.begin(), changes.end());
    const RedisReply reply = redis_.run(script, {key_}, arguments);
    if (reply.text == "unchanged") return false;

    std::vector<Directive> directives;
    their_edition_.clear();
    theirs_.clear();
    for (std::size_t i = 0; i + 1 < reply.items.size(); i += 2) {
        const std::string& name = reply.items[i].text;
        const std::string& value = reply.items[i + 1].text;
        if (name == "edition") {
            their_edition_ = value;
            continue;
        }
        const Directive& directive =
            directives.emplace_back(migrated(unpack<StoredDirective>(value.substr(value.find(' ') + 1)).directive));
        // A record under an old spelling is dropped, and so is put again under the new one.
        const bool is_respelled = directive.name() != name;
        if (!is_respelled) theirs_[name] = directive.changed;
        if (is_respelled || directive.may_be_forgotten(now)) drops_.insert(drops_.end(), {"drop", name, value});
    }
    ours_.merge(directives);
    return true;
}

}  // namespace mailweir
