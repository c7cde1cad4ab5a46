#include "admin/keys/usage_admin.hpp"

#include <fmt/format.h>

#include "admin/keys/key_support.hpp"
#include "admin/keys/usage_rows.hpp"
#include "common/base/failure.hpp"
#include "common/mail/address.hpp"
#include "limiter/model/figure.hpp"
#include "milter/session/status.hpp"

namespace mailweir {
namespace {

// Spends the budget on the rows, and drops those that come after it is spent. Returns whether all have been kept.
bool keep_within(PageBudget& budget, std::vector<Usage>& rows) {
    auto row = rows.begin();
    for (; row != rows.end() && !budget.is_spent(); ++row) budget.spend(pack(*row));
    const bool keeps_all = row == rows.end();
    rows.erase(row, rows.end());
    return keeps_all;
}

// A rule's conditions may name other domains.
void keep_in_scope(Explanation& explanation, const Scope& scope, ControlPeer& milter) {
    if (scope.is_whole_site()) return;
    for (RuleFinding& rule : explanation.rules) {
        keep_in_scope(rule.usage, scope, milter);
        if (!rule.why_not.empty()) rule.why_not = "it is not for this mail";
    }
    if (!explanation.queue_full.empty()) explanation.queue_full = "the queue has no room for it";
}

// mailbox_of() would join two addresses that have only a blank between them, or the words of a name without an address.
std::string checked_address(std::string_view typed) {
    const std::string mailbox = mailbox_of(typed);
    const bool is_enclosed = typed.find_first_of("<\"(") != std::string_view::npos;
    const bool is_left_open = std::ranges::count(typed, '<') > std::ranges::count(typed, '>');
    const std::string_view after_quotes = std::string_view(mailbox).substr(mailbox.rfind('"') + 1);
    if (mailbox.empty() || mailbox.starts_with('@') || mailbox.ends_with('@') || mailbox.ends_with('"') ||
        std::ranges::count(after_quotes, '@') > 1 || is_left_open ||
        (!is_enclosed && typed.find_first_of(" \t") != std::string_view::npos))
        throw BadValue(in_quotes(typed) + " is not one address");
    return mailbox;
}

OneOf verdict_of(const RecipientFinding& finding) {
    OneOf verdict{finding.holds.empty() ? "accept" : "quarantine",
                  {"accept", "quarantine", "discard", "tempfail", "reject"}};
    if (!finding.discarded_by.empty()) verdict.word = "discard";
    if (!finding.reply.empty()) verdict.word = finding.reply.starts_with('4') ? "tempfail" : "reject";
    return verdict;
}

}  // namespace

std::vector<std::string> UsageAdmin::usage(const std::string& typed, const UsagePageSink& on_page,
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
    bool is_shared = false;
    const auto pass_on = [&](std::vector<Usage> rows) {
        complete(nodes(), milter, rows);
        is_shared = keep_in_scope(rows, actor().scope, milter) || is_shared;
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
    if (is_shared)
        warnings.emplace_back("a count that a login of another domain shares is left out: ask the postmaster");
    else if (!has_rows && found.patterns.empty())
        warnings.push_back(
            fmt::format("by their when or exempt, no rule applies to {}", key_as_typed(found.keys.at(0))));
    else if (!is_known)
        warnings.push_back(never_seen(key));
    warn_of_store(milter, "this is only what this node has admitted",
                  "this may lack what other nodes have admitted since", warnings);
    return warnings;
}

std::vector<Usage> UsageAdmin::top(const TopRequest& request) const {
    ControlClient milter = milter_client();
    std::vector<Usage> fullest;
    AskTop next{.rule = request.rule, .keys = request.keys, .scope = actor().scope};
    for (bool more = true; more; more = next.cursor != 0) {
        UsagePage page = call(milter, next);
        std::ranges::move(page.fullest, std::back_inserter(fullest));
        keep_fullest(fullest, request.keys);
        next.cursor = page.next;
    }
    complete(nodes(), milter, fullest);
    keep_in_scope(fullest, actor().scope, milter);
    return fullest;
}

WithWarnings<Explanation> UsageAdmin::explain(Message message) const {
    message.sender = mailbox_of(message.sender);
    const auto is_own = [&](const std::string& address) {
        return address.empty() || actor().scope.has_domain(recipient_domain_of(address));
    };
    if (!actor().scope.has_domain(domain_of_owner(message, {})) || !is_own(message.sender))
        throw Failure(EX_NOPERM, "give a login or a sender, and only of your domains");
    // The MTA sends one copy to a recipient that is named twice.
    for (const std::string& recipient : std::exchange(message.recipients, {}))
        if (std::ranges::count(message.recipients, mailbox_of(recipient)) == 0)
            message.recipients.push_back(mailbox_of(recipient));
    ControlClient milter = milter_client();
    const ProvidersFound found = call(milter, FindProviders{message});
    message.providers = found.providers;
    message.lacks_providers = !found.troubles.empty();
    for (const auto& [domain, trouble] : found.troubles) message.unresolved.insert(domain);
    WithWarnings<Explanation> result{call(milter, AskExplanation{std::move(message)})};
    if (const auto& named = result.value.identity; named && !is_own(named->user))
        throw Failure(EX_NOPERM, "an [[identity]] makes this the mail of a login that is not of your domains");
    for (const auto& [domain, trouble] : found.troubles)
        result.warnings.push_back(
            fmt::format("the provider of {} is not known, since the DNS has failed: {}", domain, trouble));
    for (RuleFinding& rule : result.value.rules) complete(nodes(), milter, rule.usage);
    for (RecipientFinding& recipient : result.value.recipients)
        for (Hold& hold : recipient.holds) hold.key = key_as_typed(hold.key);
    for (DryRun& dry_run : result.value.dry_runs) dry_run.counter.key = key_as_typed(dry_run.counter.key);
    keep_in_scope(result.value, actor().scope, milter);
    warn_of_store(milter, "this is by the on_failure policy", "this is by the on_failure policy", result.warnings);
    return result;
}

Parameters<KeyRequest> key_parameters() {
    return {{key_argument(), &KeyRequest::key}};
}

Parameters<TopRequest> top_parameters(std::uint64_t most) {
    return {{lines_argument(TopRequest().keys, most), &TopRequest::keys},
            {{"rule", "NAME", "Only under this rule"}, &TopRequest::rule}};
}

Parameters<Message> message_parameters() {
    const auto set_size = [](Message& message, const ArgumentValues& values) { message.size = parse_size(values[0]); };
    const auto set_client = [](Message& message, const ArgumentValues& values) {
        if (!Network::parse(values[0])) throw BadValue(in_quotes(values[0]) + " is not an IP address");
        message.client = values[0];
    };
    const auto set_recipients = [](Message& message, const ArgumentValues& values) {
        for (const std::string& list : values)
            for (const std::string_view typed : split_addresses(list))
                message.recipients.push_back(checked_address(typed));
        if (message.recipients.empty()) throw BadValue("give a recipient");
    };
    const auto set_listener = [](Message& message, const ArgumentValues& values) {
        message.listener_name = message.listener_port = values[0];
    };
    const auto set_headers = [](Message& message, const ArgumentValues& values) {
        for (const std::string& text : values) {
            const auto colon = text.find(':');
            if (colon == std::string::npos) throw BadValue(in_quotes(text) + " has no colon");
            message.headers.emplace(lower_case(trim(text.substr(0, colon))), text.substr(colon + 1));
        }
    };
    return {{{.name = "sender",
              .placeholder = "ADDRESS",
              .help = "The envelope's sender; by default <>",
              .may_be_empty = true},
             &Message::sender},
            {{.name = "recipient",
              .placeholder = "ADDRESS",
              .help = "One or more, also with commas or semicolons between; in the API up to 100",
              .is_required = true,
              .may_repeat = true},
             set_recipients},
            {{.name = "user", .placeholder = "LOGIN", .help = "The SASL login", .may_be_empty = true}, &Message::user},
            {{"size", "SIZE", "By default 1k"}, set_size},
            {{"client", "IP", "The client's address"}, set_client},
            {{"listener", "PORT", "The MTA's port, or its name"}, set_listener},
            {{.name = "header",
              .placeholder = "'NAME: VALUE'",
              .help = "A header, as NAME: VALUE; may be repeated",
              .may_repeat = true},
             set_headers},
            {{"local", "", "It comes from the sendmail command", Argument::Form::flag}, &Message::local}};
}

void describe(const Usage& usage, JsonFields& fields) {
    fields.set_name("Usage");
    fields.add("rule", usage.counter.rule);
    fields.add("key", usage.counter.key);
    fields.add("metric", usage.id.name());
    fields.add("used", figure_of(usage.id, usage.used));
    fields.add("limit", limit_figure(usage.id, usage.limit), "Null if unlimited");
    fields.add("period", usage.period);
    fields.add("next_free", usage.full ? std::chrono::ceil<std::chrono::seconds>(usage.next_free) : usage.next_free);
    fields.add("limit_from", usage.limit_from);
    fields.add("backed_off_from", usage.backed_off_from);
    fields.add("outcomes", usage.outcomes);
    fields.add("ramp_ends", usage.ramp_ends);
    fields.add("ramp_step", usage.ramp_step, "Which of its ramp's `steps` the key is on, from 1");
    fields.add("capped_until", usage.capped_until, "While the key has the cap of a new rule with `earn`");
    fields.add("dry_run",
               nested_or_null(usage.dry_run,
                              [](const Amounts& stopped, JsonFields& would_stop) {
                                  would_stop.add("messages", stopped.count);
                                  would_stop.add("recipients", stopped.recipients);
                              }),
               "Null unless the rule is one: what it would have stopped in the period, which is not in `used`");
    fields.add("reserve", usage.reserve, "The percent of the limit that is kept for high mail and light users");
    fields.add("period_ends", usage.period_ends);
    fields.add("full", usage.limit != unlimited && (usage.full || usage.waiting), "New mail has no room under it now");
    fields.add("waiting", usage.waiting);
    fields.add("held", usage.held);
    fields.add("frozen", usage.frozen);
    fields.add("queue_full", usage.queue_full);
    fields.add("correspondents", usage.correspondents);
    fields.add("used_by", usage.used_by, "Of a shared key: who has sent most in the period on this node, held or not");
}

void describe(const RuleFinding& rule, JsonFields& fields) {
    fields.add("rule", rule.rule);
    fields.add("matches", rule.why_not.empty());
    fields.add("dry_run", rule.dry_run, "It stops nothing");
    fields.add("reason", rule.why_not);
    fields.add("usage", rule.usage);
}

void describe(const Hold& hold, JsonFields& fields) {
    fields.add("rule", hold.rule);
    fields.add("key", hold.key);
    fields.add("hold", hold.kind);
}

void describe(const RecipientFinding& finding, JsonFields& fields) {
    fields.add("recipient", finding.recipient);
    fields.add("verdict", verdict_of(finding));
    fields.add("reply", finding.reply);
    fields.add("holds", finding.holds);
    fields.add("known", finding.known);
    fields.add("bounced", finding.bounced, "Null unless a rule asks");
    fields.add("provider", null_if_empty(finding.provider));
}

void describe(const DryRun& dry_run, JsonFields& fields) {
    fields.add("rule", dry_run.counter.rule);
    fields.add("key", dry_run.counter.key);
    fields.add("would", dry_run.action);
}

void describe(const Explanation& explanation, JsonFields& fields) {
    fields.set_name("Explanation");
    fields.add("rules", explanation.rules);
    fields.add("recipients", explanation.recipients);
    fields.add("dry_runs", explanation.dry_runs);
    fields.add("queue_full", explanation.queue_full);
    fields.add("country", null_if_empty(explanation.country));
    fields.add("asn", parse_number(explanation.asn));
    fields.add("priority", null_if_empty(explanation.priority), "The name of the `[[priority]]` that matches");
    fields.add("level", explanation.level);
    fields.add("identity",
               nested_or_null(explanation.identity,
                              [](const NamedUser& named, JsonFields& identity) {
                                  identity.add("user", named.user);
                                  identity.add("client", null_if_empty(named.client));
                              }),
               "What an `[[identity]]` has named, if any");
}

}  // namespace mailweir
