// The methods of AdminService on keys and their limits.
#include <fmt/format.h>

#include "admin/admin_service.hpp"
#include "admin/queue_walk.hpp"
#include "admin/sidecar_follow.hpp"
#include "common/base/failure.hpp"
#include "common/control/call.hpp"
#include "common/mail/address.hpp"
#include "delayq/protocol/requests.hpp"
#include "milter/session/status.hpp"

namespace mailweir {
namespace {

void warn_of_store(ControlPeer& milter, std::string_view effect, std::vector<std::string>& warnings) {
    if (const std::string trouble = call(milter, AskStoreTrouble()); !trouble.empty())
        warnings.push_back(fmt::format("the store is down ({}), so {}", trouble, effect));
}

// A count is missing if the sidecar cannot tell.
AskHeldCounts::Reply held_counts(const StateDir& state, const std::set<std::string>& keys) {
    constexpr std::size_t at_a_time = 100;
    AskHeldCounts::Reply counts;
    try {
        ControlClient sidecar("delayq", state.delayq_control(), std::chrono::seconds(5));
        for (auto key = keys.begin(); key != keys.end();) {
            AskHeldCounts request;
            while (key != keys.end() && request.keys.size() < at_a_time) request.keys.insert(*key++);
            counts.merge(call(sidecar, request));
        }
    } catch (const Failure&) {  // NOLINT(bugprone-empty-catch): the counts stay unknown, and the rest is still of use
    }
    return counts;
}

// Adds what is known of the queue, and writes the keys as they must be typed.
void complete(const StateDir& state, ControlPeer& milter, std::vector<Usage>& rows, bool asks_sidecar = true) {
    if (rows.empty()) return;
    const std::vector<FullKey> full_keys = call(milter, AskMilterStatus()).full_keys;
    std::set<std::string> keys;
    for (const Usage& row : rows) keys.insert(row.counter.key);
    const AskHeldCounts::Reply counts = asks_sidecar ? held_counts(state, keys) : AskHeldCounts::Reply();
    for (Usage& row : rows) {
        if (const auto count = counts.find(row.counter.key); count != counts.end()) row.held = count->second;
        row.counter.key = key_as_typed(row.counter.key);
        const auto full = std::ranges::find(full_keys, row.counter.key, &FullKey::key);
        if (full != full_keys.end() && row.queue_full.empty()) row.queue_full = full->reason;
    }
}

std::string never_seen(std::string_view key) {
    return fmt::format("no mail of {} has been counted lately or is held: check the spelling", key);
}

// Returns a warning unless some mail is known to have a key of the directive.
std::optional<std::string> warning_if_unseen(const StateDir& state, ControlPeer& milter, const Directive& directive) {
    const std::string& pattern = directive.counter.key;
    if (const auto key = directive.pattern({}).key(); key && held_counts(state, {*key})[*key] > 0) return std::nullopt;
    try {
        AskCounters request{pattern};
        for (bool more = true; more; more = request.cursor != 0) {
            const CounterMatches page = call(milter, request);
            if (!page.is_counted)
                return fmt::format("no rule counts such keys, so whether any mail comes from {} is not known", pattern);
            if (!page.rows.empty()) return std::nullopt;
            request.cursor = page.next;
        }
    } catch (const Failure&) {
        return std::nullopt;  // The directive stands, and there is a warning if the store is down.
    }
    return never_seen(pattern);
}

KeyChanges give_directive(const StateDir& state, ControlClient milter, const GiveDirective& request) {
    const Directive& directive = request.directive;
    DirectiveGiven given = call(milter, request);
    while (given.next != 0) {
        const KeyChange so_far = given.changes.at(0);
        given = call(milter, GiveDirective{.directive = so_far.directive, .cursor = given.next});
        given.changes.at(0).cleared += so_far.cleared;
    }
    let_sidecar_follow(state);

    const KeyChange& first = given.changes.at(0);
    const bool has_cleared_nothing = directive.kind == Directive::Kind::reset && first.cleared == 0 &&
                                     first.back_offs_ended == 0 && !directive.counter.key.empty();
    if (directive.in_force || has_cleared_nothing)
        if (auto warning = warning_if_unseen(state, milter, first.directive))
            given.warnings.push_back(std::move(*warning));
    warn_of_store(milter, "the other nodes follow when it is back", given.warnings);
    return {std::move(given.changes), std::move(given.warnings)};
}

// Returns the keys in use that the patterns match, sorted. With a budget, it stops when their rows have spent that.
std::vector<std::string> keys_matching(ControlPeer& milter, const std::vector<std::string>& patterns,
                                       PageBudget* budget = nullptr) {
    const auto has_room = [&] { return budget == nullptr || !budget->is_spent(); };
    std::vector<std::string> keys;
    for (const std::string& pattern : patterns) {
        AskCounters request{pattern};
        for (bool more = true; more && has_room(); more = request.cursor != 0) {
            const CounterMatches page = call(milter, request);
            std::set<std::string> of_page;
            for (auto row = page.rows.begin(); row != page.rows.end() && has_room(); ++row) {
                of_page.insert(row->counter.key);
                if (budget != nullptr) budget->spend(pack(*row));
            }
            keys.insert(keys.end(), of_page.begin(), of_page.end());
            request.cursor = page.next;
        }
    }
    std::ranges::sort(keys);
    keys.erase(std::ranges::unique(keys).begin(), keys.end());
    return keys;
}

// Passes the rows of the keys on, a few hundred keys at a time, until `on_page` returns false.
void visit_counters(ControlPeer& milter, std::span<const std::string> keys,
                    const std::function<bool(std::vector<Usage>)>& on_page) {
    constexpr std::size_t keys_in_page = 500;
    while (!keys.empty()) {
        const auto some = keys.first(std::min(keys_in_page, keys.size()));
        if (!on_page(call(milter, AskCountersOfKeys{{some.begin(), some.end()}}))) return;
        keys = keys.subspan(some.size());
    }
}

// Spends the budget on the rows, and drops those that come after it is spent. Returns whether all have been kept.
bool keep_within(PageBudget& budget, std::vector<Usage>& rows) {
    auto row = rows.begin();
    for (; row != rows.end() && !budget.is_spent(); ++row) budget.spend(pack(*row));
    const bool keeps_all = row == rows.end();
    rows.erase(row, rows.end());
    return keeps_all;
}

// Whether the row shows that its key is spelled right.
bool is_of_known_key(const Usage& row) {
    return row.used > 0 || row.waiting || row.frozen || row.held > 0U || row.correspondents > 0U ||
           row.period == "message" || row.limit_from.starts_with("source:") || row.backed_off_from;
}

std::string target_in_words(const Directive& directive, std::optional<Duration> duration) {
    std::string text = directive.counter.key.empty() ? "all keys" : directive.counter.key;
    if (!directive.counter.rule.empty()) text += " under " + directive.counter.rule;
    for (const auto& [id, amount] : directive.limits.all())
        text += fmt::format(" {}={}", id.name(), amount == unlimited ? "unlimited" : std::to_string(amount));
    return duration ? text + " for " + format_duration(*duration) : text;
}

// Anybody can use a sender's address, so for such a key the queue may hold mail of other domains' logins.
bool may_see_all_mail_of(const std::string& key, const Scope& scope) {
    return scope.is_whole_site() || key.starts_with("user");
}

void keep_in_scope(std::vector<Usage>& rows, const Scope& scope) {
    if (scope.is_whole_site()) return;
    std::erase_if(rows, [&](const Usage& row) { return !scope.has_typed(row.counter.key); });
    for (Usage& row : rows) {
        if (!may_see_all_mail_of(row.counter.key, scope)) row.held.reset();
        if (!row.queue_full.empty()) row.queue_full = "the queue has no room for it";
    }
}

// A rule's conditions may name other domains.
void keep_in_scope(Explanation& explanation, const Scope& scope) {
    if (scope.is_whole_site()) return;
    for (RuleFinding& rule : explanation.rules) {
        keep_in_scope(rule.usage, scope);
        if (!rule.why_not.empty()) rule.why_not = "it is not for this mail";
    }
    if (!explanation.queue_full.empty()) explanation.queue_full = "the queue has no room for it";
}

void keep_in_scope(Directive& directive, const Scope& scope) {
    if (!may_see_all_mail_of(directive.counter.key, scope)) directive.evidence.reset();
}

DirectivePage directive_page(ControlPeer& milter, const AskDirectives& request) {
    DirectivePage page = call(milter, request);
    for (Directive& directive : page.directives) keep_in_scope(directive, request.scope);
    return page;
}

std::vector<Directive> directives_in_force(ControlClient milter, Directive::Kind kind, const Scope& scope) {
    std::vector<Directive> directives;
    AskDirectives request{.kind = kind, .scope = scope};
    for (bool more = true; more; more = !request.after.empty()) {
        DirectivePage page = directive_page(milter, request);
        std::ranges::move(page.directives, std::back_inserter(directives));
        request.after = page.next;
    }
    return directives;
}

void add_held_counts(const StateDir& state, const Scope& scope, std::vector<KeyChange>& changes) {
    const auto key_of_change = [](const KeyChange& change) { return change.directive.pattern({}).key().value_or(""); };
    std::set<std::string> keys;
    for (const KeyChange& change : changes) keys.insert(key_of_change(change));
    std::erase_if(keys, [&](const std::string& key) { return key.empty() || !may_see_all_mail_of(key, scope); });
    const AskHeldCounts::Reply counts = held_counts(state, keys);
    for (KeyChange& change : changes)
        if (const auto count = counts.find(key_of_change(change)); count != counts.end()) change.held = count->second;
}

Selection frozen_mail_of(const std::string& key) {
    return {.key = key, .state = MailState::frozen};
}

// Returns how many released messages the freeze has stopped, or nothing if the sidecar cannot tell soon.
std::optional<std::uint64_t> count_stopped_mail(const StateDir& state, const Actor& actor, const Directive& freeze) {
    const QueueWalk walk{.selection = frozen_mail_of(freeze.counter.key), .slice = {.time = std::chrono::seconds(10)}};
    std::uint64_t stopped = 0;
    const auto count = [&](const QueuePage& page, std::uint64_t) {
        for (const Listing& mail : page.mail)
            if (mail.stopped_at == freeze.changed) ++stopped;
    };
    try {
        return walk.run(state, actor, count).next.empty() ? std::optional(stopped) : std::nullopt;
    } catch (const Failure&) {
        return std::nullopt;  // The freeze stands all the same.
    }
}

void require_no_other_frozen_mail(const StateDir& state, const Actor& actor, const std::string& key,
                                  const MailCount& count) {
    std::uint64_t others = 0;
    QueueWalk{.selection = frozen_mail_of(key)}.run(state, actor, [&](const QueuePage& page, std::uint64_t) {
        MailCount::Recipients agreed = count.recipients_of(page.mail);
        for (const Listing& mail : page.mail)
            if (!std::ranges::includes(agreed[mail.id], mail.positions)) ++others;
    });
    if (others > 0)
        throw CountOutdated(
            fmt::format("{} has not been thawed, because more of its mail is frozen than was counted: {}", key,
                        counted(others, "other message")));
}

}  // namespace

std::string AdminService::key_in_scope(const std::string& typed) const {
    if (actor_.scope.has_typed(typed)) return typed;
    std::vector<std::string> readings;
    for (const char* kind : {"user:", "sender:", "user_domain:", "sender_domain:"})
        if (per_of(typed).empty() && actor_.scope.has_typed(kind + typed)) readings.push_back(kind + typed);
    if (readings.empty()) throw Failure(EX_NOPERM, in_quotes(typed) + " is not a login or a sender of your domains");
    ControlClient milter = milter_client();
    for (const std::string& reading : readings) {
        try {
            call(milter, AskUsage{reading});
            return reading;
        } catch (const Failure& failure) {
            if (failure.exit_code() != EX_USAGE) throw;  // no rule counts such keys
        }
    }
    return readings.front();
}

KeyChanges AdminService::change_keys(const std::string& action, Directive directive,
                                     std::optional<Duration> duration) const {
    KeyChanges result;
    audited(action, target_in_words(directive, duration), [&] {
        directive.counter.key = key_in_scope(directive.counter.key);
        result = give_directive(state_, milter_client(),
                                {.directive = directive, .lasting = duration, .scope = actor_.scope});
        return "done for " + (directive.counter.key.empty() ? "all keys" : result.value.front().directive.counter.key);
    });
    for (KeyChange& change : result.value) {
        keep_in_scope(change.directive, actor_.scope);
        if (!change.frozen_by.empty() && !actor_.scope.has_typed(change.frozen_by)) change.frozen_by = "a wider freeze";
    }
    return result;
}

std::vector<std::string> AdminService::usage(const std::string& typed, const UsagePageSink& on_page,
                                             std::optional<PageBudget> budget) const {
    const std::string key = key_in_scope(typed);
    ControlClient milter = milter_client();
    UsageOfKey found = call(milter, AskUsage{key});
    // The search has a budget of its own, since a key has rows under rules that the search has yet to reach.
    std::optional<PageBudget> search_budget = budget;
    std::vector<std::string> others;
    // A key's own rows can be shown without the store, which a search needs.
    if (found.rows.empty() || call(milter, AskStoreTrouble()).empty())
        others = keys_matching(milter, found.patterns, search_budget ? &*search_budget : nullptr);
    std::erase_if(others, [&](const std::string& other) { return std::ranges::count(found.keys, other) > 0; });

    bool has_rows = false;
    bool is_known = false;
    bool is_cut = search_budget && search_budget->is_spent();
    bool sidecar_answers = true;  // one that hangs is waited for once, and not for each page
    const auto pass_on = [&](std::vector<Usage> rows) {
        complete(state_, milter, rows, sidecar_answers);
        if (!rows.empty()) sidecar_answers = rows.front().held.has_value();
        keep_in_scope(rows, actor_.scope);
        has_rows = has_rows || !rows.empty();
        is_known = is_known || std::ranges::any_of(rows, is_of_known_key);
        if (!rows.empty()) on_page(std::move(rows));
    };
    pass_on(std::move(found.rows));
    visit_counters(milter, others, [&](std::vector<Usage> rows) {
        const bool is_whole = !budget || keep_within(*budget, rows);
        is_cut = is_cut || !is_whole;
        pass_on(std::move(rows));
        return is_whole;
    });

    std::vector<std::string> warnings;
    if (is_cut)
        warnings.emplace_back("more keys match than fit one answer: narrow the pattern, or ask for the top keys");
    if (!has_rows && found.patterns.empty())
        warnings.push_back(
            fmt::format("by their when or exempt, no rule applies to {}", key_as_typed(found.keys.at(0))));
    else if (!is_known)
        warnings.push_back(never_seen(key));
    warn_of_store(milter, "this is only what this node has admitted", warnings);
    return warnings;
}

std::vector<Usage> AdminService::top(const TopRequest& request) const {
    ControlClient milter = milter_client();
    std::vector<Usage> fullest;
    AskTop next{.rule = request.rule, .keys = request.keys, .scope = actor_.scope};
    for (bool more = true; more; more = next.cursor != 0) {
        UsagePage page = call(milter, next);
        std::ranges::move(page.fullest, std::back_inserter(fullest));
        keep_fullest(fullest, request.keys);
        next.cursor = page.next;
    }
    complete(state_, milter, fullest);
    keep_in_scope(fullest, actor_.scope);
    return fullest;
}

KeyResult<Explanation> AdminService::explain(Message message) const {
    message.sender = mailbox_of(message.sender);
    const auto is_own = [&](const std::string& address) {
        return address.empty() || actor_.scope.has_domain(recipient_domain_of(address));
    };
    if (!actor_.scope.has_domain(domain_of_owner(message, {})) || !is_own(message.sender))
        throw Failure(EX_NOPERM, "give a login or a sender, and only of your domains");
    // The MTA sends one copy to a recipient that is named twice.
    for (const std::string& recipient : std::exchange(message.recipients, {}))
        if (std::ranges::count(message.recipients, mailbox_of(recipient)) == 0)
            message.recipients.push_back(mailbox_of(recipient));
    ControlClient milter = milter_client();
    const ProvidersFound found = call(milter, FindProviders{message});
    message.providers = found.providers;
    message.lacks_providers = !found.troubles.empty();
    KeyResult<Explanation> result{call(milter, AskExplanation{std::move(message)})};
    for (const auto& [domain, trouble] : found.troubles)
        result.warnings.push_back(
            fmt::format("{} stands for its provider, since the DNS has failed: {}", domain, trouble));
    for (RuleFinding& rule : result.value.rules) complete(state_, milter, rule.usage);
    for (RecipientFinding& recipient : result.value.recipients)
        for (Hold& hold : recipient.holds) hold.key = key_as_typed(hold.key);
    for (DryRun& dry_run : result.value.dry_runs) dry_run.counter.key = key_as_typed(dry_run.counter.key);
    keep_in_scope(result.value, actor_.scope);
    warn_of_store(milter, "this is by the on_failure policy", result.warnings);
    return result;
}

KeyResult<std::vector<ProviderReport>> AdminService::providers(std::size_t most) const {
    require_whole_site();
    const KeyField field{KeyField::Kind::provider};
    ControlClient milter = milter_client();
    KeyResult<std::vector<ProviderReport>> result;
    std::vector<ProviderReport>& reports = result.value;
    const auto is_of_provider = [&](const Usage& row) { return per_of(row.counter.key) == Per{field}; };
    if (const auto followed = call(milter, AskProviders())) {
        for (const ProviderOutcomes& outcomes : *followed) reports.push_back({outcomes, true});
    } else {
        result.warnings.emplace_back("what receivers answer is not known without [feedback] log");
        std::vector<Usage> rows;
        visit_counters(milter, keys_matching(milter, {"provider:*"}), [&](const std::vector<Usage>& page) {
            std::ranges::copy_if(page, std::back_inserter(rows), is_of_provider);
            return true;
        });
        std::ranges::stable_sort(rows, std::greater(),
                                 [](const Usage& row) { return std::pair(row.waiting, row.used); });
        std::set<std::string> seen;
        for (const Usage& row : rows)
            if (seen.insert(row.counter.key).second) reports.push_back({{values_in(row.counter.key)(field)}});
    }
    reports.resize(std::min(reports.size(), most));

    std::vector<std::string> keys;
    keys.reserve(reports.size());
    for (const ProviderReport& report : reports) keys.push_back(key_part(field, report.outcomes.provider));
    std::vector<Usage> rows = call(milter, AskUsageOfKeys{keys});
    complete(state_, milter, rows);
    const AskHeldCounts::Reply held = held_counts(state_, {keys.begin(), keys.end()});
    for (std::size_t i = 0; i < reports.size(); ++i) {
        std::ranges::copy_if(rows, std::back_inserter(reports[i].pace),
                             [key = key_as_typed(keys[i])](const Usage& row) { return row.counter.key == key; });
        if (held.contains(keys[i])) reports[i].held = held.at(keys[i]);
    }
    if (const auto feedback = call(milter, AskMilterStatus()).feedback; feedback && !feedback->is_up())
        result.warnings.emplace_back("the log is not being followed, so the counts are behind; see: mailweir status");
    return result;
}

std::vector<Directive> AdminService::frozen_keys() const {
    return directives_in_force(milter_client(), Directive::Kind::freeze, actor_.scope);
}

DirectivePage AdminService::page_of_frozen_keys(const std::string& after) const {
    ControlClient milter = milter_client();
    return directive_page(milter, {Directive::Kind::freeze, after, actor_.scope});
}

std::vector<Directive> AdminService::overrides() const {
    return directives_in_force(milter_client(), Directive::Kind::override, actor_.scope);
}

KeyChanges AdminService::freeze(const std::string& key) const {
    KeyChanges result =
        change_keys("freeze", {.kind = Directive::Kind::freeze, .counter = {.key = key}, .in_force = true});
    if (KeyChange& change = result.value.at(0); change.was_in_force)
        change.stopped = count_stopped_mail(state_, actor_, change.directive);
    return result;
}

// The clearing comes first, or mail that is left in the queue could go to those whom a thief has made known.
KeyChanges AdminService::thaw(const ThawRequest& request) const {
    if (request.within) require_no_other_frozen_mail(state_, actor_, key_in_scope(request.key), *request.within);
    std::map<std::string, KeyChange> cleared;
    std::vector<std::string> warnings;
    if (ControlClient milter = milter_client(); request.reset) {
        const std::vector<Directive> freezes =
            call(milter, AskIncidents{key_in_scope(request.key), request.since, actor_.scope});
        // To refuse one of them by itself would tell its key.
        if (!std::ranges::all_of(freezes, [&](const Directive& freeze) { return actor_.scope.has(freeze.pattern()); }))
            throw Failure(EX_NOPERM,
                          in_quotes(request.key) + " could reach logins of other domains: name the whole key");
        for (const Directive& freeze : freezes) cleared[freeze.counter.key] = clear_incident(freeze, warnings);
    }

    KeyChanges result = change_keys(request.reset ? "thaw --reset" : "thaw",
                                    {.kind = Directive::Kind::freeze, .counter = {.key = request.key}});
    for (KeyChange& change : result.value) {
        const KeyChange& before = cleared[change.directive.pattern().text()];
        change.cleared = before.cleared;
        change.forgotten = before.forgotten;
        change.forgotten_since = before.forgotten_since;
    }
    add_held_counts(state_, actor_.scope, result.value);
    std::ranges::move(warnings, std::back_inserter(result.warnings));
    return result;
}

KeyChanges AdminService::reset(const ResetRequest& request) const {
    if (request.key.empty() && request.rule.empty() && !request.all)
        throw Failure(EX_USAGE, "name the counters: give a KEY, --rule NAME or --all");
    return change_keys("reset", {.kind = Directive::Kind::reset, .counter = {request.rule, request.key}});
}

KeyChanges AdminService::set_override(const OverrideRequest& request) const {
    const Directive directive{.kind = Directive::Kind::override,
                              .counter = {request.rule, request.key},
                              .in_force = true,
                              .limits = request.limits};
    return change_keys("override set", directive, request.duration);
}

KeyChanges AdminService::unset_override(const std::string& rule, const std::string& key) const {
    KeyChanges result =
        change_keys("override unset", {.kind = Directive::Kind::override, .counter = {rule, key}, .in_force = false});
    for (const KeyChange& change : result.value)
        if (change.has_returned)
            result.warnings.push_back(fmt::format(
                "the permanent override of {} is in force again, until it is ended too", change.directive.counter.key));
    return result;
}

}  // namespace mailweir
