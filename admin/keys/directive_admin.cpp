#include "admin/keys/directive_admin.hpp"

#include <ranges>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "admin/keys/key_support.hpp"
#include "admin/queue/queue_walk.hpp"
#include "admin/records/record_admin.hpp"
#include "common/base/failure.hpp"
#include "limiter/model/figure.hpp"
#include "limiter/service/foreign_use.hpp"

namespace mailweir {
namespace {

// Returns a warning unless some mail is known to have a key of the directive.
std::optional<std::string> warning_if_unseen(Nodes& nodes, ControlPeer& milter, const Directive& directive) {
    const std::string& pattern = directive.counter.key;
    if (const auto key = directive.pattern({}).key(); key && held_counts(nodes, {*key})[*key] > 0) return std::nullopt;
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

KeyChanges give_directive(Nodes& nodes, ControlClient milter, const GiveDirective& request,
                          const std::function<void()>& when_given) {
    const Directive& directive = request.directive;
    DirectiveGiven given = call(milter, request);
    while (given.next != 0) {
        const KeyChange so_far = given.changes.at(0);
        GiveDirective next_page = request;
        next_page.directive = so_far.directive;
        next_page.cursor = given.next;
        given = call(milter, next_page);
        given.changes.at(0).spared_rules.insert(so_far.spared_rules.begin(), so_far.spared_rules.end());
        given.changes.at(0).cleared += so_far.cleared;
    }
    when_given();

    const KeyChange& first = given.changes.at(0);
    const bool has_cleared_nothing = directive.kind == Directive::Kind::reset && first.cleared == 0 &&
                                     first.back_offs_ended == 0 && !directive.counter.key.empty();
    if (directive.in_force || has_cleared_nothing)
        if (auto warning = warning_if_unseen(nodes, milter, first.directive))
            given.warnings.push_back(std::move(*warning));
    warn_of_store(milter, "the other nodes follow when it is back", "", given.warnings);
    return {std::move(given.changes), std::move(given.warnings)};
}

std::string target_in_words(const Directive& directive, std::optional<Duration> duration) {
    std::string text = directive.counter.key.empty() ? "all keys" : directive.counter.key;
    if (!directive.counter.rule.empty()) text += " under " + directive.counter.rule;
    for (const auto& [id, amount] : directive.limits.all())
        text += fmt::format(" {}={}", id.name(), id.exact_amount(amount));
    return duration && directive.kind == Directive::Kind::override ? text + " for " + format_duration(*duration) : text;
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

// Returns "" for the freeze of a pattern.
std::string key_of_freeze(const Directive& freeze) {
    return freeze.pattern({}).key().value_or("");
}

AskHeldCounts::Reply held_counts_under(const std::vector<Directive>& freezes, Nodes& nodes, const Scope& scope) {
    std::set<std::string> keys;
    for (const Directive& freeze : freezes) keys.insert(key_of_freeze(freeze));
    std::erase_if(keys, [&](const std::string& key) { return key.empty() || !may_see_all_mail_of(key, scope); });
    return held_counts(nodes, keys);
}

Selection frozen_mail_of(const std::string& key) {
    return {.key = key, .state = MailState::frozen};
}

// Returns how many released messages the freeze has stopped, or nothing if the sidecar cannot tell soon.
std::optional<std::uint64_t> count_stopped_mail(const Admin& admin, const Directive& freeze) {
    const QueueWalk walk{.selection = frozen_mail_of(freeze.counter.key), .slice = {.time = std::chrono::seconds(10)}};
    std::uint64_t stopped = 0;
    const auto count = [&](const QueuePage& page, std::uint64_t) {
        for (const Listing& mail : page.mail)
            if (mail.stopped_at == freeze.changed) ++stopped;
    };
    try {
        return walk.run(admin, count).next.empty() ? std::optional(stopped) : std::nullopt;
    } catch (const Failure&) {
        return std::nullopt;  // The freeze stands all the same.
    }
}

// Mail counts if it is frozen, or has come by the time of an approval.
void require_no_other_mail(const Admin& admin, const std::string& key, const MailCount& count,
                           std::optional<TimePoint> approved_until) {
    std::uint64_t others = 0;
    const QueueWalk walk{.selection = approved_until ? Selection{.key = key} : frozen_mail_of(key)};
    const QueueWalk::Result walked = walk.run(admin, [&](const QueuePage& page, std::uint64_t) {
        MailCount::Recipients agreed = count.recipients_of(page.mail);
        for (const Listing& mail : page.mail)
            if ((mail.state == MailState::frozen || mail.arrived <= approved_until) &&
                !std::ranges::includes(agreed[mail.id], mail.positions))
                ++others;
    });
    if (!walked.silent.empty())
        throw Failure(EX_TEMPFAIL, walked.silent.front().text("not all mail of " + key + " can be counted"));
    if (others > 0)
        throw CountOutdated(fmt::format("{} has not been {}, because more of its mail is {} than was counted: {}", key,
                                        approved_until ? "approved" : "thawed", approved_until ? "held" : "frozen",
                                        counted(others, "other message")));
}

void require_all_nodes(Nodes& nodes, const std::string& key) {
    const auto answers = nodes.ask(nodes.others(), NodePart::delayq, AskHeldCounts(), std::chrono::seconds(5));
    if (answers.silent.empty()) return;
    const SilentNode& first = answers.silent.front();
    throw Failure(EX_TEMPFAIL, fmt::format("{} ({}). It may hold mail of that key: bring it back and look, or if it is "
                                           "gone for good, run: mailweir node forget {}",
                                           first.text(key + " has not been thawed"), first.failure.what(),
                                           shell_word(first.node.name)));
}

// A freeze that is not the scope's own also holds the mail that other domains' logins have sent with the address.
void require_only_own_mail(const DirectiveAdmin& directives, const Admin& admin, const std::string& key) {
    if (admin.actor().scope.is_whole_site() || !is_open_to_any_login(per_of(key))) return;
    const std::vector<Directive> freezes = directives.freezes_over(key);
    if (!freezes.empty() && !freezes.front().scope.is_whole_site()) return;
    const QueueWalk walk{.selection = frozen_mail_of(key)};
    const std::uint64_t own = walk.run(admin, ignore_pages).totals.messages;
    if (walk.run(Admin(admin.state(), {}), ignore_pages).totals.messages > own)
        throw Failure(EX_NOPERM, "that would also let mail go that is not of your domains: ask the postmaster");
}

// Warns of the mail of an approved login or sender that other keys of the sending side still stop.
void warn_of_other_keys(const Admin& admin, const std::string& key, std::vector<std::string>& warnings) {
    const std::string value = key.substr(key.find(':') + 1);
    Selection selection{.key = key};
    if (per_of(key) == Per{{KeyField::Kind::user}}) selection = {.user = value};
    if (per_of(key) == Per{{KeyField::Kind::sender}}) selection = {.sender = value};
    std::map<std::string, std::set<std::string>> stopped;  // the IDs, by key
    std::set<std::string> of_queue;
    try {
        QueueWalk{.selection = selection}.run(admin, [&](const QueuePage& page, std::uint64_t) {
            of_queue.insert(page.warnings.begin(), page.warnings.end());
            for (const Listing& mail : page.mail)
                for (const CounterId& hold : mail.holds)
                    if (!hold.key.empty() && hold.key != key && is_of_sending_side(per_of(hold.key)))
                        stopped[hold.key].insert(mail.id);
        });
    } catch (const Failure& failure) {
        of_queue.insert(std::string("its mail cannot leave yet: ") + failure.what());
    }
    warnings.insert(warnings.end(), of_queue.begin(), of_queue.end());
    for (const auto& [other, ids] : stopped | std::views::take(5))
        warnings.push_back(fmt::format("{} also holds {} of it; if all that key's mail is genuine: mailweir approve {}",
                                       other, counted(ids.size(), "message"), shell_word(other)));
}

// Returns those whose correspondents a thief of this key may have added to.
std::set<std::string> owners_behind(const Directive& freeze) {
    std::set<std::string> owners;
    if (!freeze.owner.empty()) owners.insert(freeze.owner);
    for (const Pattern& part : freeze.pattern().parts)
        if (part.field.is_address() || part.field.is_domain()) owners.insert(KeyPattern{{part}}.text());
    return owners;
}

std::string limit_names_in_words() {
    std::vector<std::string> names;
    names.reserve(limit_descriptors.size());
    for (const LimitDescriptor& limit : limit_descriptors)
        names.push_back(LimitId{limit.kind, limit.subject == LimitDescriptor::Subject::values ? "KIND" : ""}.name());
    return fmt::to_string(fmt::join(names, ", "));
}

// By the limit's name, with null for "unlimited".
std::map<std::string, std::optional<Figure>> limits_by_name(const LimitSet& limits) {
    std::map<std::string, std::optional<Figure>> by_name;
    for (const auto& [id, amount] : limits.all()) by_name[id.name()] = limit_figure(id, amount);
    return by_name;
}

}  // namespace

KeyChanges DirectiveAdmin::change_keys(const std::string& action, Directive directive,
                                       std::optional<Duration> duration) const {
    return give(action, {.directive = std::move(directive), .lasting = duration});
}

KeyChanges DirectiveAdmin::give(const std::string& action, GiveDirective request) const {
    Directive& directive = request.directive;
    request.scope = actor().scope;
    KeyChanges result;
    audited(action, target_in_words(directive, request.lasting), [&] {
        directive.counter.key = key_in_scope(directive.counter.key);
        result = give_directive(nodes(), milter_client(), request, [this] { let_sidecar_follow(); });
        return "done for " + (directive.counter.key.empty() ? "all keys" : result.value.front().directive.counter.key);
    });
    for (KeyChange& change : result.value) {
        keep_in_scope(change.directive, actor().scope);
        if (!change.frozen_by.empty() && !actor().scope.has_typed(change.frozen_by))
            change.frozen_by = "a wider freeze";
    }
    return result;
}

std::optional<KeyChanges> DirectiveAdmin::clear_counters(const std::string& key, std::optional<TimePoint> since,
                                                         bool spares_quotas) const {
    try {
        return give("reset", {.directive = {.kind = Directive::Kind::reset, .counter = {.key = key}, .began = since},
                              .spares_quotas = spares_quotas});
    } catch (const Failure& failure) {
        if (failure.exit_code() != EX_USAGE) throw;
        return std::nullopt;
    }
}

KeyChange DirectiveAdmin::clear_incident(const Directive& freeze, std::vector<std::string>& warnings) const {
    KeyChange change{.forgotten_since = freeze.began};
    if (const auto cleared = clear_counters(freeze.counter.key, freeze.began, false)) {
        change.cleared = cleared->value.at(0).cleared;
        if (!freeze.in_force) warnings.insert(warnings.end(), cleared->warnings.begin(), cleared->warnings.end());
    }
    ControlClient milter = milter_client();
    std::set<std::string> owners = owners_behind(freeze);
    std::erase_if(owners, [&](const std::string& owner) { return !actor().scope.has_typed(owner); });
    for (const std::string& owner : owners)
        change.forgotten += forget_all_pages(milter, {owner, freeze.began.value_or(TimePoint())}).correspondents;
    if (owners.empty())
        warnings.push_back(
            fmt::format("only logins and senders have correspondents; for those that {} has used, run: "
                        "mailweir forget KEY --since DURATION",
                        freeze.counter.key));
    return change;
}

std::vector<Directive> DirectiveAdmin::frozen_keys() const {
    return directives_in_force(milter_client(), Directive::Kind::freeze, actor().scope);
}

FrozenKeyPage DirectiveAdmin::page_of_frozen_keys(const std::string& after) const {
    ControlClient milter = milter_client();
    DirectivePage page = directive_page(milter, {Directive::Kind::freeze, after, actor().scope});
    std::set<std::string> keys;
    for (const Directive& freeze : page.directives)
        if (may_see_all_mail_of(freeze.counter.key, actor().scope) &&
            freeze.counter.key.find_first_of("*?") == std::string::npos && freeze.pattern().key())
            keys.insert(key_of_typed(freeze.counter.key));
    const AskHeldCounts::Reply counts = held_counts(nodes(), keys);
    FrozenKeyPage frozen{.next = page.next};
    for (Directive& freeze : page.directives) {
        const auto count = counts.find(key_of_typed(freeze.counter.key));
        frozen.keys.push_back({std::move(freeze), count == counts.end() ? std::nullopt : std::optional(count->second)});
    }
    return frozen;
}

std::vector<Directive> DirectiveAdmin::freezes_over(const std::string& key) const {
    ControlClient milter = milter_client();
    std::vector<Directive> freezes = call(milter, AskFreezesOver{key});
    for (Directive& freeze : freezes) {
        keep_in_scope(freeze, actor().scope);
        if (!actor().scope.has_typed(freeze.counter.key)) freeze = {.changed = freeze.since(), .in_force = true};
    }
    return freezes;
}

// A web form sends from an address that is no login, and no rule need count senders. Only its mail tells that.
std::string DirectiveAdmin::key_to_freeze(const std::string& typed) const {
    if (!per_of(typed).empty() || typed.find('@') == std::string::npos) return typed;
    const auto has_mail = [&](const std::string& kind, std::optional<std::string> Selection::* selector) {
        QueueWalk walk{.slice = {.most = 1, .time = std::chrono::seconds(1)}};
        walk.selection.*selector = typed;
        return !RecordAdmin(*this).history({.who = {kind + typed}}, {.most = 1}).records.empty() ||
               walk.run(*this, ignore_pages).totals.messages > 0;
    };
    try {
        if (has_mail("user:", &Selection::user)) return "user:" + typed;
        return has_mail("sender:", &Selection::sender) ? "sender:" + typed : typed;
    } catch (const Failure&) {
        return typed;  // The counters alone then decide.
    }
}

std::vector<Directive> DirectiveAdmin::overrides() const {
    return directives_in_force(milter_client(), Directive::Kind::override, actor().scope);
}

KeyChanges DirectiveAdmin::freeze(const std::string& key) const {
    KeyChanges result = change_keys(
        "freeze", {.kind = Directive::Kind::freeze, .counter = {.key = key_to_freeze(key)}, .in_force = true});
    if (KeyChange& change = result.value.at(0); change.was_in_force)
        change.stopped = count_stopped_mail(*this, change.directive);
    std::ranges::move(warnings_on_mta_queue(key), std::back_inserter(result.warnings));
    return result;
}

// The clearing comes first, or mail that is left in the queue could go to those whom a thief has made known.
KeyChanges DirectiveAdmin::thaw(const ThawRequest& request) const {
    require_only_own_mail(*this, *this, key_in_scope(request.key));
    require_all_nodes(nodes(), request.key);
    if (request.within) require_no_other_mail(*this, key_in_scope(request.key), *request.within, std::nullopt);
    std::map<std::string, KeyChange> cleared;
    std::vector<std::string> warnings;
    ControlClient milter = milter_client();
    const std::vector<Directive> freezes =
        call(milter, AskIncidents{key_in_scope(request.key), request.since, actor().scope});
    // The mail is counted now, since it begins to leave with the thaw.
    const AskHeldCounts::Reply held = held_counts_under(freezes, nodes(), actor().scope);
    if (request.reset) {
        // To refuse one of them by itself would tell its key.
        if (!std::ranges::all_of(freezes, [&](const Directive& freeze) { return actor().scope.has(freeze.pattern()); }))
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
        if (const auto count = held.find(key_of_freeze(change.directive)); count != held.end())
            change.held = count->second;
    }
    std::ranges::move(warnings, std::back_inserter(result.warnings));
    return result;
}

// The thaw comes last, or the frozen mail would use up the fresh allowance.
KeyChanges DirectiveAdmin::approve(const ApprovalRequest& request) const {
    constexpr Duration approval_lasts = std::chrono::days(30);
    require_only_own_mail(*this, *this, key_in_scope(request.key));
    if (request.within)
        require_no_other_mail(*this, key_in_scope(request.key), *request.within,
                              request.as_of.value_or(TimePoint::max()));
    KeyChanges result = change_keys("approve",
                                    {.kind = Directive::Kind::approval,
                                     .counter = {.key = request.key},
                                     .in_force = true,
                                     .arrived_by = request.as_of},
                                    approval_lasts);
    KeyChange& change = result.value.at(0);
    const std::string key = change.directive.counter.key;
    if (const auto cleared = clear_counters(key, std::nullopt, true)) {
        change.cleared = cleared->value.at(0).cleared;
        for (const std::string& rule : cleared->value.at(0).spared_rules)
            result.warnings.push_back(fmt::format(
                "rule {0} rejects mail, so its count is kept. To clear that too: mailweir reset {1} --rule {0}", rule,
                shell_word(key)));
    }
    const KeyChange thaw = change_keys("thaw", {.kind = Directive::Kind::freeze, .counter = {.key = key}}).value.at(0);
    change.was_in_force = thaw.was_in_force;
    change.frozen_by = thaw.frozen_by;
    if (change.frozen_by.empty()) warn_of_other_keys(*this, key, result.warnings);
    return result;
}

KeyChanges DirectiveAdmin::reset(const ResetRequest& request) const {
    if (request.key.empty() && request.rule.empty() && !request.all)
        throw Failure(EX_USAGE, "name the counters: give a KEY, --rule NAME or --all");
    return change_keys("reset", {.kind = Directive::Kind::reset, .counter = {request.rule, request.key}});
}

KeyChanges DirectiveAdmin::set_override(const OverrideRequest& request) const {
    const Directive directive{.kind = Directive::Kind::override,
                              .counter = {request.rule, request.key},
                              .in_force = true,
                              .limits = request.limits};
    KeyChanges result = change_keys("override set", directive, request.duration);
    if (actor().scope.is_whole_site()) return result;
    // A key has one line, and the mail that the override spares is still in it.
    AskForeignUse counters;
    for (const KeyChange& change : result.value) counters.counters.insert(change.directive.counter);
    if (ControlClient milter = milter_client(); !call(milter, counters).empty())
        result.warnings.emplace_back(
            "a login of another domain uses this key too, and while its mail waits, so does yours: release yours, or "
            "ask the postmaster");
    return result;
}

KeyChanges DirectiveAdmin::unset_override(const std::string& rule, const std::string& key) const {
    KeyChanges result =
        change_keys("override unset", {.kind = Directive::Kind::override, .counter = {rule, key}, .in_force = false});
    for (const KeyChange& change : result.value)
        if (change.has_returned)
            result.warnings.push_back(fmt::format(
                "the permanent override of {} is in force again, until it is ended too", change.directive.counter.key));
    return result;
}

LimitSet parse_limits(const std::vector<std::string>& settings) {
    if (settings.size() == 1 && equal_ignoring_case(settings.front(), "unlimited")) return LimitSet(no_limits);
    LimitSet limits;
    for (const std::string& setting : settings) {
        const std::vector<std::string_view> sides = split(setting, '=');
        const auto id = sides.size() == 2 ? LimitId::parse(sides[0]) : std::nullopt;
        if (!id)
            throw BadValue(fmt::format("{} is not NAME=LIMIT, where NAME is one of {}", in_quotes(setting),
                                       limit_names_in_words()));
        limits.set(*id, id->parse_amount(sides[1]));
    }
    return limits;
}

Parameters<ThawRequest> thaw_parameters() {
    return {{key_argument(), &ThawRequest::key},
            {{"reset", "", "Also clear its counters, and forget what the incident has earned and made known",
              Argument::Form::flag},
             &ThawRequest::reset}};
}

Parameters<ApprovalRequest> approval_parameters() {
    Argument key = key_argument();
    key.help = "One key of the sending side, such as user:alice@example.org";
    return {{key, &ApprovalRequest::key}};
}

Parameters<ResetRequest> reset_parameters(bool needs_key) {
    Argument key = key_argument();
    key.is_required = needs_key;
    return {{key, &ResetRequest::key}, {{"rule", "NAME", "Only under this rule"}, &ResetRequest::rule}};
}

Parameters<OverrideRequest> override_parameters(bool with_limits) {
    Parameters<OverrideRequest> parameters{
        {{.name = "rule", .help = "The rule's name", .spelling = "RULE", .is_required = true}, &OverrideRequest::rule},
        {key_argument(), &OverrideRequest::key}};
    if (!with_limits) return parameters;
    parameters.emplace_back(
        Argument{.name = "limits",
                 .help = "Such as count=500, size=1G, distinct.network=5 or unlimited",
                 .form = Argument::Form::settings,
                 .spelling = "LIMIT",
                 .is_required = true,
                 .may_repeat = true},
        [](OverrideRequest& request, const ArgumentValues& values) { request.limits = parse_limits(values); });
    parameters.emplace_back(
        Argument{"for", "DURATION", "End it after this long, such as 1d; by default it lasts until it is unset"},
        [](OverrideRequest& request, const ArgumentValues& values) {
            read_argument(values, request.duration);
            if (request.duration < std::chrono::seconds(1)) throw BadValue("it must be at least 1s");
        });
    return parameters;
}

void describe(const StrangerCounts& counts, JsonFields& fields) {
    fields.add("since", counts.since);
    fields.add("let_out", counts.let_out);
    fields.add("held", counts.held);
    fields.add("known_before", counts.known_before);
    fields.add("days_before", counts.days_before);
}

void describe(const FreezeEvidence& evidence, JsonFields& fields) {
    fields.set_name("Evidence");
    fields.add("reason", evidence.reason);
    fields.add("clients", evidence.clients);
    fields.add("networks", evidence.networks);
    fields.add("countries", evidence.countries);
    fields.add("subjects", evidence.subjects);
    fields.add("strangers", evidence.strangers);
}

void describe(const Directive& directive, JsonFields& fields) {
    const bool is_freeze = directive.in_force && directive.kind == Directive::Kind::freeze;
    const bool is_override = directive.in_force && directive.kind == Directive::Kind::override;
    const auto permanent = directive.uncovered();
    fields.set_name("Directive");
    fields.add("rule", directive.counter.rule, "Empty if an operator has frozen the key");
    fields.add("key", directive.counter.key);
    fields.add_if(directive.in_force, "since", directive.since(), "While it is in force");
    fields.add_if(is_freeze, "began", directive.began, "Of a freeze: when the incident may have begun");
    fields.add_if(directive.in_force && !directive.scope.is_whole_site(), "domains", directive.scope.domains,
                  "If a scope has given it for a sender: it spares the logins of all other domains");
    fields.add_if(is_freeze, "evidence", directive.evidence, "Of a freeze");
    fields.add_if(is_override, "until", directive.until, "Of an override");
    fields.add_if(is_override, "limits", limits_by_name(directive.limits),
                  "Of an override, by name; null is unlimited");
    fields.add_if(is_override, "permanent_limits",
                  permanent ? std::optional(limits_by_name(permanent->limits)) : std::nullopt,
                  "Those of the permanent override that returns when this one ends");
}

void describe(const FrozenKey& frozen, JsonFields& fields) {
    describe(frozen.freeze, fields);
    fields.set_name("FrozenKey");
    fields.add("held", frozen.held, "The key's messages in the queue; null for a pattern, or if it is not known");
}

void describe(const KeyChange& change, JsonFields& fields) {
    const bool is_reset = change.directive.kind == Directive::Kind::reset;
    describe(change.directive, fields);
    fields.set_name("Change");
    fields.add("was_in_force", change.was_in_force, "Of an approval: whether the key was frozen");
    fields.add_if(is_reset || change.directive.kind == Directive::Kind::approval || change.forgotten_since, "cleared",
                  change.cleared);
    fields.add_if(is_reset, "back_offs_ended", change.back_offs_ended);
    fields.add_if_set("frozen_by", null_if_empty(change.frozen_by));
    fields.add_if_set("stopped", change.stopped, "Released messages that a second freeze has stopped");
    fields.add_if_set("held", change.held, "Messages that a key had in the queue when it was thawed");
    fields.add_if(change.forgotten_since.has_value(), "forgotten", change.forgotten);
    fields.add_if_set("forgotten_since", change.forgotten_since);
}

}  // namespace mailweir
