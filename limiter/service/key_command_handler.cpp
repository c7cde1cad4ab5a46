#include "limiter/service/key_command_handler.hpp"

#include <sysexits.h>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/failure.hpp"
#include "common/base/log.hpp"
#include "common/base/text.hpp"
#include "common/control/call.hpp"
#include "common/control/page_budget.hpp"
#include "limiter/decision/back_off.hpp"
#include "limiter/decision/earning.hpp"
#include "limiter/service/key_resolution.hpp"

namespace mailweir {

namespace {

const char* action_of(const Directive& directive) {
    if (directive.kind == Directive::Kind::reset) return "reset";
    if (directive.kind == Directive::Kind::approval) return "approve";
    if (directive.kind == Directive::Kind::freeze) return directive.in_force ? "freeze" : "thaw";
    return directive.in_force ? "override_set" : "override_unset";
}

std::vector<Usage> usage_in_use(const Rules& rules, CounterStore& store, const std::vector<CounterId>& counters) {
    std::vector<Usage> rows = usage_of(rules, store, counters);
    std::erase_if(rows, [](const Usage& row) { return row.used == 0 && !row.waiting && !row.backed_off_from; });
    return rows;
}

std::string warning_of_freezes_within(const Directive& thawed, const Rules& rules) {
    const KeyPattern pattern = thawed.pattern(rules.addresses);
    if (pattern.key()) return "";
    const auto within = std::ranges::count_if(rules.directives->all(), [&](const Directive& other) {
        return other.in_force && other.kind == Directive::Kind::freeze && pattern.matches_key(other.counter.key);
    });
    return within == 0 ? ""
                       : fmt::format("that leaves {} within it in force; see: mailweir frozen",
                                     counted(static_cast<std::uint64_t>(within), "other freeze"));
}

// Returns all the counters that the rule keeps for a key.
std::vector<CounterId> all_counters_of(const Rule& rule, const CounterId& own) {
    std::vector<CounterId> counters{own};
    if (rule.reserve > 0) counters.push_back(own.of_unreserved());
    for (const KeyField& field : rule.distinct) counters.push_back(own.of_distinct(field.name()));
    if (rule.freeze_after > 0) {
        for (std::size_t i = counters.size(); i-- > 0;) counters.push_back(counters[i].of_offers());
        counters.push_back(own.of_excess());
    }
    if (rule.freeze_backlog) counters.push_back(own.of_late_mail());
    if (rule.dry_run) counters.insert(counters.end(), {own.of_dry_run(), own.of_dry_run_log()});
    if (rule.earn) std::ranges::move(peak_counters_of(rule, own), std::back_inserter(counters));
    for (const OutcomeKind kind : rule.outcomes_counted()) counters.push_back(own.of_outcomes(kind));
    return counters;
}

// A pattern for a sender also reaches the keys that have that sender and any login.
void require_no_other_logins(const Directive& typed, const Scope& scope, const Rules& rules) {
    const KeyPattern pattern = KeyPattern::parse(typed.counter.key, rules.addresses);
    const auto has_login = [](const Per& per) {
        return std::ranges::any_of(
            per, [](const KeyField& field) { return field.address_field().kind == KeyField::Kind::user; });
    };
    const auto reaches_logins = [&](const Rule& rule) {
        return (typed.counter.rule.empty() || rule.name == typed.counter.rule) && has_login(rule.per) &&
               pattern.fits(rule.per);
    };
    const auto is_of_others = [&](const Directive& ended) { return !scope.has(ended.pattern()); };
    const bool ends = !typed.in_force && typed.kind != Directive::Kind::reset;
    if (!scope.has(pattern) || (!has_login(pattern.per()) && std::ranges::any_of(rules.list, reaches_logins)) ||
        (ends && std::ranges::any_of(directives_ended_by(typed, rules), is_of_others)))
        throw Failure(EX_NOPERM,
                      in_quotes(typed.counter.key) + " could reach logins of other domains: name the whole key");
}

void require_fitting_limits(const Directive& override, const Rule& rule) {
    for (const auto& [id, amount] : override.limits.all())
        if (const std::string why = rule.why_not_overridden(id);
            !why.empty() && !(id.is_on_mail() && amount == unlimited))
            throw Failure(EX_USAGE, why);
}

std::vector<Directive> freezes_over(const Rules& rules, const std::string& typed) {
    const KeyPattern pattern = Directive{.counter = {"", typed}}.pattern(rules.addresses);
    std::vector<Directive> freezes = rules.directives->freezes_over(pattern.key().value_or(""));
    if (auto own = rules.directives->find({.counter = {"", pattern.text()}}); freezes.empty() && own && own->in_force)
        freezes.push_back(std::move(*own));
    for (Directive& freeze : freezes) freeze.counter.key = freeze.pattern().text();
    std::ranges::stable_partition(freezes, [&](const Directive& one) { return one.counter.key == pattern.text(); });
    return freezes;
}

// Limits that come from a key's past are worked out for the key as a whole, and so cannot spare any login.
void confine_to_scope(Directive& directive, const KeyPattern& pattern, const Rule* rule, const Scope& scope) {
    if (scope.is_whole_site() || !is_open_to_any_login(pattern.per())) return;
    directive.scope = scope;
    if (rule != nullptr && rule->when.authenticated != false &&
        (rule->ramp || rule->earn || rule->back_off || rule->counts_failures()))
        throw Failure(EX_NOPERM, fmt::format("under rule {}, that could reach logins of other domains", rule->name));
}

DirectivePage page_of_directives(const Directives& directives, const AskDirectives& request) {
    DirectivePage page;
    PageBudget budget;
    directives.visit_in_force(request.after, [&](const std::string& name, Directive directive) {
        if (directive.kind != request.kind || !request.scope.has(directive.pattern())) return true;
        budget.spend(pack(page.directives.emplace_back(std::move(directive))));
        if (budget.is_spent()) page.next = name;
        return !budget.is_spent();
    });
    return page;
}

}  // namespace

void KeyCommandHandler::add_handlers(ControlHandlers& handlers) {
    handle<AskUsage>(handlers, [this](const AskUsage& request) { return usage(request.key); });
    handle<AskUsageOfKeys>(handlers, [this](const AskUsageOfKeys& request) {
        const auto rules = limiter_.rules();
        std::vector<CounterId> counters;
        for (const std::string& key : request.keys)
            std::ranges::move(counters_over(*rules, key), std::back_inserter(counters));
        return usage_of(*rules, limiter_.store(), counters);
    });
    handle<AskCounters>(handlers, [this](const AskCounters& request) { return counters(request); });
    handle<AskCountersOfKeys>(handlers, [this](const AskCountersOfKeys& request) {
        const auto rules = limiter_.rules();
        std::vector<CounterId> counters;
        for (const std::string& key : request.keys) {
            std::vector<CounterId> of_key = counters_of(*rules, "", key);
            std::ranges::sort(of_key);
            std::ranges::move(of_key, std::back_inserter(counters));
        }
        return usage_in_use(*rules, limiter_.store(), counters);
    });
    handle<AskForeignUse>(handlers, [this](const AskForeignUse& request) {
        std::set<CounterId> counters;
        for (const auto& [rule, key] : request.counters) counters.insert({rule, key_of_typed(key)});
        std::set<CounterId> marked;
        for (const auto& [rule, key] : ForeignUse::among(*limiter_.rules(), counters, limiter_.store()))
            marked.insert({rule, key_as_typed(key)});
        return marked;
    });
    handle<AskFreezesOver>(
        handlers, [this](const AskFreezesOver& request) { return freezes_over(*limiter_.rules(), request.key); });
    handle<AskTop>(handlers, [this](const AskTop& request) { return top(request); });
    handle<GiveDirective>(handlers, [this](const GiveDirective& request) { return order(request); });
    handle<AskExplanation>(handlers, [this](const AskExplanation& request) {
        return explain(*limiter_.rules(), request.message, limiter_.store(), check_queue_, clock_());
    });
    handle<AskDirectives>(handlers, [this](const AskDirectives& request) {
        return page_of_directives(*limiter_.rules()->directives, request);
    });
    handle<AskStoreTrouble>(handlers,
                            [this](const AskStoreTrouble&) { return limiter_.store().availability().trouble; });
}

std::vector<Usage> KeyCommandHandler::usage_over(const Rules& rules, const std::string& key) {
    std::vector<Usage> rows = usage_of(rules, limiter_.store(), counters_over(rules, key));
    // The limit on all mail is of interest only while it stops some.
    std::erase_if(rows, [&](const Usage& row) {
        return row.counter.key == "global" && key != "global" && !row.full && !row.waiting;
    });
    limiter_.key_users().complete(rows, clock_());
    const ValueOfField value_of = values_in(key);
    const Message message{
        .sender = value_of({KeyField::Kind::sender}), .user = value_of({KeyField::Kind::user}), .size = 1};
    for (Usage& row : rows) {
        const Rule& rule = *rules.find(row.counter.rule);
        if (row.frozen || (rule.quarantines() && !rule.dry_run))
            row.queue_full = check_queue_(message, {{{0}, {{rule.name, row.counter.key}}}});
        if (rule.whom() != everybody && rules.owner_to_learn(message) == row.counter.key)
            row.correspondents =
                limiter_.store().count_correspondents({row.counter.key}, rules.correspondents.memory).known;
    }
    return rows;
}

UsageOfKey KeyCommandHandler::usage(const std::string& typed_key) {
    const auto rules = limiter_.rules();
    UsageOfKey found;
    std::set<std::pair<CounterId, LimitId>> shown;
    for (const KeyPattern& pattern : patterns_for_usage(typed_key, *rules, limiter_.store())) {
        if (is_broad(pattern, *rules, "")) found.patterns.push_back(pattern.text());
        const auto key = pattern.key();
        if (!key) continue;
        found.keys.push_back(*key);
        for (Usage& row : usage_over(*rules, *key))
            if (shown.emplace(row.counter, row.id).second) found.rows.push_back(std::move(row));
    }
    return found;
}

CounterPage KeyCommandHandler::find_counters(const Rules& rules, const std::string& rule,
                                             const std::optional<KeyPattern>& pattern, std::uint64_t cursor) {
    CounterPage page;
    if (pattern && !is_broad(*pattern, rules, rule)) {
        for (const CounterId& counter : counters_of(rules, rule, *pattern->key()))
            std::ranges::move(all_counters_of(*rules.find(counter.rule), counter), std::back_inserter(page.counters));
        return page;
    }
    page = needing_store(limiter_.store(), [&] { return limiter_.store().scan(cursor); });
    std::erase_if(page.counters, [&](const CounterId& counter) {
        const std::string name = counter.of_rule().rule;
        return rules.find(name) == nullptr || (!rule.empty() && name != rule) ||
               (pattern && !pattern->matches_key(counter.key));
    });
    return page;
}

CounterMatches KeyCommandHandler::counters(const AskCounters& request) {
    const auto rules = limiter_.rules();
    const KeyPattern pattern = Directive{.counter = {"", request.pattern}}.pattern(rules->addresses);
    if (std::ranges::none_of(rules->list, [&](const Rule& rule) { return pattern.fits(rule.per); }))
        return {.is_counted = false};
    const CounterPage page = find_counters(*rules, "", pattern, request.cursor);
    return {usage_in_use(*rules, limiter_.store(), page.counters), page.next};
}

UsagePage KeyCommandHandler::top(const AskTop& request) {
    const auto rules = limiter_.rules();
    if (!request.rule.empty()) counting_rule(*rules, request.rule);
    CounterPage page = needing_store(limiter_.store(), [&] { return limiter_.store().scan(request.cursor); });
    std::erase_if(page.counters, [&](const CounterId& counter) {
        return (!request.rule.empty() && counter.of_rule().rule != request.rule) ||
               (!request.scope.is_whole_site() && !request.scope.has(KeyPattern::of_key(counter.key)));
    });
    UsagePage top{fullest_of(*rules, limiter_.store(), page.counters, request.keys), page.next};
    limiter_.key_users().complete(top.fullest, clock_());
    return top;
}

DirectiveGiven KeyCommandHandler::order(const GiveDirective& request) {
    const auto rules = limiter_.rules();
    Directive directive = request.directive;
    if (!request.scope.is_whole_site()) require_no_other_logins(directive, request.scope, *rules);
    if (directive.kind == Directive::Kind::reset) return reset(*rules, directive, request);
    if (!directive.in_force) return end(*rules, directive, request.scope);

    const bool is_approval = directive.kind == Directive::Kind::approval;
    const KeyPattern pattern = is_approval
                                   ? key_to_approve(directive.counter.key, *rules, limiter_.store(), request.scope)
                                   : pattern_for(directive, *rules, limiter_.store());
    if (is_approval) directive.arrived_by = std::min(directive.arrived_by.value_or(TimePoint::max()), clock_());
    directive.counter.key = pattern.text();
    directive.is_broad = is_broad(pattern, *rules, directive.counter.rule);
    if (directive.kind == Directive::Kind::freeze) directive.began = rules->start_of_incident(clock_());
    const Rule* rule = rules->find(directive.counter.rule);
    if (rule != nullptr) require_fitting_limits(directive, *rule);
    confine_to_scope(directive, pattern, rule, request.scope);
    DirectiveGiven given{{record(*rules, directive, request.lasting)}};
    if (const auto key = pattern.key(); key && rule != nullptr && !rule->may_apply_to(values_in(*key)))
        given.warnings.push_back(
            fmt::format("by its when or exempt, rule {} does not apply to {}", rule->name, pattern.text()));
    return given;
}

DirectiveGiven KeyCommandHandler::reset(const Rules& rules, Directive directive, const GiveDirective& request) {
    auto& [rule, key] = directive.counter;
    if (!rule.empty()) counting_rule(rules, rule);
    std::optional<KeyPattern> pattern;
    if (!key.empty()) key = pattern.emplace(pattern_for(directive, rules, limiter_.store())).text();
    directive.is_broad = !pattern || is_broad(*pattern, rules, rule);

    CounterPage page = find_counters(rules, rule, pattern, request.cursor);
    std::vector<std::string> warnings;
    if (!request.scope.is_whole_site() && spare_foreign_use(rules, page.counters))
        warnings.emplace_back("a count that a login of another domain shares is left as it is: ask the postmaster");
    std::set<std::string> quotas;
    if (request.spares_quotas)
        std::erase_if(page.counters, [&](const CounterId& counter) {
            const Rule& own = *rules.find(counter.of_rule().rule);
            const bool is_quota = own.action == Action::reject && !own.freezes() && !own.dry_run;
            if (is_quota) quotas.insert(own.name);
            return is_quota;
        });
    if (const auto since = directive.began)
        needing_store(limiter_.store(), [&] { disown_peaks(rules, page.counters, *since, limiter_.store()); });
    std::erase_if(page.counters, [](const CounterId& counter) { return counter.is_of_the_past(); });
    std::set<CounterId> used;
    for (const Usage& row : usage_of(rules, limiter_.store(), page.counters))
        if (row.used > 0) used.insert(row.counter);
    clear(page.counters);
    const std::size_t back_offs = page.next == 0 ? end_back_offs(rules, rule, pattern, clock_()) : 0;
    KeyChange change = page.next == 0 ? record(rules, directive) : KeyChange{directive};
    change.back_offs_ended = back_offs;
    change.cleared = used.size();
    change.spared_rules = std::move(quotas);
    return {{change}, warnings, page.next};
}

bool KeyCommandHandler::spare_foreign_use(const Rules& rules, std::vector<CounterId>& counters) {
    std::set<CounterId> own;
    for (const CounterId& counter : counters) own.insert(counter.of_rule());
    const std::set<CounterId> marked = ForeignUse::among(rules, own, limiter_.store());
    return std::erase_if(counters, [&](const CounterId& counter) { return marked.contains(counter.of_rule()); }) > 0;
}

DirectiveGiven KeyCommandHandler::end(const Rules& rules, const Directive& typed, const Scope& scope) {
    std::vector<Directive> ended = directives_ended_by(typed, rules);
    const bool is_thaw = typed.kind == Directive::Kind::freeze;
    if (ended.empty()) ended.push_back({.counter = {"", pattern_to_end(typed, rules, limiter_.store(), scope).text()}});

    // The count towards the next freeze starts afresh.
    std::vector<CounterId> excess;
    for (const Directive& directive : ended)
        for (const CounterId& counter : counters_of(rules, "", directive.pattern(rules.addresses).key().value_or("")))
            if (is_thaw && !counter.key.empty() && rules.find(counter.rule)->freeze_after > 0)
                excess.push_back(counter.of_excess());
    clear(excess);

    DirectiveGiven given;
    for (const Directive& directive : ended)
        given.changes.push_back(record(rules, {.kind = typed.kind,
                                               .counter = {typed.counter.rule, directive.counter.key},
                                               .is_broad = directive.is_broad}));
    if (!is_thaw) return given;
    for (KeyChange& change : given.changes) {
        if (const auto over = rules.directives->freezes_over(change.directive.counter.key); !over.empty())
            change.frozen_by = over.front().counter.key;
        if (std::string warning = warning_of_freezes_within(change.directive, rules); !warning.empty())
            given.warnings.push_back(std::move(warning));
    }
    return given;
}

void KeyCommandHandler::clear(const std::vector<CounterId>& counters) {
    if (!counters.empty()) needing_store(limiter_.store(), [&] { limiter_.store().reset(counters); });
    limiter_.key_users().forget(counters);
}

KeyChange KeyCommandHandler::record(const Rules& rules, Directive directive, std::optional<Duration> lasting) {
    directive.changed = clock_();
    if (lasting) directive.until = directive.changed + *lasting;
    const auto [stored, was_in_force] = rules.directives->order(directive, directive.changed);
    Log("milter").info(action_of(directive),
                       {{"rule", directive.counter.rule}, {"key", directive.counter.key}, {"by", "operator"}});
    return {.directive = stored, .was_in_force = was_in_force, .has_returned = stored.in_force && !directive.in_force};
}

}  // namespace mailweir
