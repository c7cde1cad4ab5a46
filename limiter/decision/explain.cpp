#include "limiter/decision/explain.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/mail/address.hpp"
#include "limiter/decision/judge.hpp"
#include "limiter/decision/plan.hpp"
#include "limiter/decision/refusal.hpp"

namespace mailweir {

namespace {

std::string why_not_applied(const Rule& rule, const Origin& origin) {
    const Message& message = *origin.message;
    const auto any_recipient = [&](auto test) {
        return std::ranges::any_of(message.recipients, [&](const std::string& to) {
            return test(normal_address(to, origin.options->tag_separators));
        });
    };
    if (!rule.when.tally(origin, true).all ||
        !any_recipient([&](const std::string& to) { return rule.when.tally_for(origin, to).all; }))
        return fmt::format("it is only for when {}", fmt::join(rule.when.phrases, ", and "));
    if (!rule.applies_to(origin, true) ||
        !any_recipient([&](const std::string& to) { return rule.applies_to_recipient(origin, to); }))
        return fmt::format("mail is exempt when {}", fmt::join(rule.exempt.phrases, ", or "));
    for (const KeyField& field : rule.per)
        if (!field.is_of_recipient() && origin.value_of(field, "").empty()) return "the mail has no " + field.name();
    return "no recipient has a domain";
}

// Returns the plan, settled by a look at the store.
Plan settled(Plan plan, CounterStore& store) {
    if (!plan.asks_who_is_known) return plan;
    StoreRequest look{.charge = false, .owner = plan.request.owner, .memory = plan.request.memory};
    for (const ClaimGroup& group : plan.request.groups) look.groups.push_back({.address = group.address});
    plan.answers.run(look, store);
    plan.settle(store.apply(look));
    return plan;
}

RuleFinding finding_on(const Rule& rule, const Rules& rules, const Message& message, CounterStore& store) {
    Plan plan(rules, message, store.now(), [&](const Rule& other) { return &other == &rule; });
    if (!rule.applies_at(plan.now)) return {rule.name, "its hours are not now"};
    if (plan.matches.empty() && plan.always.empty() && plan.caps.empty())
        return {rule.name, why_not_applied(rule, Origin(message, rules.addresses))};
    plan = settled(std::move(plan), store);
    std::vector<CounterId> counters;
    counters.reserve(plan.caps.size() + plan.matches.size());
    for (const Plan::Cap& cap : plan.caps) counters.push_back({rule.name, cap.key});
    for (std::size_t i = 0; i < plan.matches.size(); ++i)
        if (!plan.matches[i].recipients.empty()) counters.push_back(plan.request.claims[i].counter);
    if (counters.empty() && plan.always.empty())
        return {rule.name, rule.whom().strangers ? "it is only for strangers" : "it is only for known correspondents"};
    return {rule.name, "", usage_of(rules, store, counters)};
}

RecipientFinding facts_of_recipient(const Rules& rules, const Message& message, const std::string& recipient) {
    RecipientFinding finding{recipient};
    if (const auto provider = message.providers.find(recipient_domain_of(recipient));
        provider != message.providers.end())
        finding.provider = provider->second;
    if (message.bounced)
        finding.bounced = message.bounced->contains(normal_address(recipient, rules.addresses.tag_separators));
    return finding;
}

// Returns nothing if no rule could ask.
std::optional<RecipientSet> known_among(const Rules& rules, const Message& message, CounterStore& store) {
    if (rules.owner_to_learn({.sender = message.sender, .user = message.user}).empty()) return std::nullopt;
    return known_recipients(rules, message, store).recipients;
}

}  // namespace

void identify_as_explained(const Rules& rules, Message& message) {
    const auto redirect = message.headers.find(std::string(sieve_header));
    identify(rules.identities, message, rules.addresses, redirect == message.headers.end() ? "" : redirect->second);
    rules.locate(message);
}

Explanation explain(const Rules& rules, Message message, CounterStore& store, const QueueCheck& check_queue,
                    TimePoint now) {
    identify_as_explained(rules, message);
    mark_bounced(rules, message, store);
    Explanation explanation{.country = message.country, .asn = message.asn};
    if (message.is_identified)
        explanation.identity = {message.user, message.trusted_client.empty() ? "" : message.client};
    if (const Priority* priority = priority_of(rules.priorities, message, rules.addresses, now))
        std::tie(explanation.priority, explanation.level) = std::tie(priority->name, priority->level);
    for (const Rule& rule : rules.list)
        explanation.rules.emplace_back(finding_on(rule, rules, message, store)).dry_run = rule.dry_run;
    const std::optional<RecipientSet> known = known_among(rules, message, store);

    Message rest = message;
    const std::vector<std::optional<Refusal>> refusals = refuse_early(rules, rest, store);
    std::vector<std::size_t> places;  // for each recipient of `rest`, its position among all recipients
    for (const std::string& recipient : message.recipients) {
        const std::optional<Refusal>& refusal = refusals.at(explanation.recipients.size());
        explanation.recipients.push_back(facts_of_recipient(rules, message, recipient));
        if (refusal) explanation.recipients.back().reply = refusal->reply();
        if (known)
            explanation.recipients.back().known = std::ranges::binary_search(*known, explanation.recipients.size() - 1);
        if (!refusal) places.push_back(explanation.recipients.size() - 1);
    }
    if (places.empty()) return explanation;

    Judgement judgement = judge(rules, rest, store, now, {.charge = false});
    const Verdict& discards = judgement.discards;
    for (const HeldRecipients& dropped : discards.held)
        for (const std::uint32_t at : dropped.recipients)
            explanation.recipients[places[at]].discarded_by = dropped.holds.front().rule;
    if (judgement.drops_any()) {
        keep_only(places, judgement.kept);
        keep_only(rest.recipients, judgement.kept);
    }
    explanation.dry_runs = discards.dry_runs;
    if (places.empty()) return explanation;

    Verdict& verdict = judgement.verdict;
    if (!verdict.held.empty()) explanation.queue_full = check_queue(rest, verdict.held);
    if (!explanation.queue_full.empty()) {
        verdict.refusal = refusal_for_queue(verdict, true);
        verdict.held.clear();
    }
    if (verdict.refusal)
        for (const std::size_t place : places) explanation.recipients[place].reply = verdict.refusal->reply();
    for (const HeldRecipients& held : verdict.held)
        for (const std::uint32_t recipient : held.recipients)
            std::ranges::copy_if(held.holds, std::back_inserter(explanation.recipients[places[recipient]].holds),
                                 [](const Hold& hold) { return hold.reserve_of.empty(); });
    std::ranges::copy(verdict.dry_runs, std::back_inserter(explanation.dry_runs));
    return explanation;
}

}  // namespace mailweir
