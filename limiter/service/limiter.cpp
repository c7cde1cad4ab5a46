#include "limiter/service/limiter.hpp"

#include <fmt/format.h>

#include "common/base/random.hpp"
#include "common/control/call.hpp"
#include "limiter/service/requests.hpp"

namespace mailweir {

Limiter::Limiter(Rules rules, CounterStore& store)
    : store_(store), rules_(std::make_shared<Rules>(Rules{.directives = rules.directives})) {
    replace_rules(std::move(rules));
}

std::shared_ptr<const Rules> Limiter::rules() const {
    const std::scoped_lock lock(mutex_);
    return rules_;
}

std::vector<std::string> Limiter::replace_rules(Rules rules) {
    const auto old_rules = this->rules();
    std::vector<std::string> warnings;
    for (const Rule& rule : rules.list) {
        const Rule* old = old_rules->find(rule.name);
        if (old == nullptr || old->always || rule.always) continue;
        if (old->per != rule.per)
            warnings.push_back(fmt::format("rule {} has another per, so its counters start afresh", rule.name));
        else if (old->period < rule.period)
            warnings.push_back(fmt::format("rule {} has a longer period, but its counters reach back only {}",
                                           rule.name, format_duration(old->period)));
    }
    rules.directives = old_rules->directives;
    auto fresh = std::make_shared<const Rules>(std::move(rules));
    const std::scoped_lock lock(mutex_);
    rules_ = std::move(fresh);
    edition_ = random_token(12);
    return warnings;
}

ControlHandlers Limiter::handlers() {
    ControlHandlers handlers;
    handle<AskRelease>(
        handlers, [this](const AskRelease& ask) { return decide_release(*rules(), ask.mail, store_, ask.charge); });
    handle<AskStranded>(handlers, [this](const AskStranded& ask) {
        std::vector<std::string> reasons;
        reasons.reserve(ask.mail.size());
        for (const HeldMail& mail : ask.mail) reasons.push_back(why_stranded(*rules(), mail));
        return reasons;
    });
    handle<Settle>(handlers, [this](const Settle& settle) {
        store_.refund(settle.refunds);
        for (const HeldMail& mail : settle.released) decide_release(*rules(), mail, store_, true);
        store_.renew_backlog_flags(settle.renewed);
        store_.clear_backlog_flags(settle.ended);
        const TimePoint store_changed = store_.availability().since;
        const std::scoped_lock lock(mutex_);
        return fmt::format("{} {} {}", edition_, rules_->directives->edition(),
                           store_changed.time_since_epoch().count());
    });
    return handlers;
}

}  // namespace mailweir
