#include "limiter/decision/early_check.hpp"

#include <algorithm>

#include "limiter/decision/refusal.hpp"

namespace mailweir {

EarlyCheck::EarlyCheck(const Rules& rules, const Message& envelope, CounterStore& store)
    : rules_(rules), store_(store) {
    // The sendmail command has no client to tell, and Postfix strands its mail on a refusal at RCPT.
    if (envelope.local || std::ranges::none_of(rules.list, &Rule::may_refuse_early)) return;
    // Whose mail a trusted program submits is known only from its headers.
    if (envelope.is_identified || rules.may_identify(envelope)) return;
    const Origin origin(envelope, rules.addresses);
    for (const Rule& rule : rules.list)
        if (rule.may_refuse_early() && rule.applies_to(origin, false)) refusing_rules_.push_back(&rule);
    envelope_ = envelope;
    envelope_.size = 1;  // the client's SIZE= cannot be trusted, so assume the smallest message
}

std::optional<Refusal> EarlyCheck::at_mail() {
    return check(std::nullopt);
}

std::optional<Refusal> EarlyCheck::at_recipient(std::string_view recipient) {
    return check(recipient);
}

std::optional<Refusal> EarlyCheck::check(std::optional<std::string_view> recipient) {
    if (refusing_rules_.empty()) return std::nullopt;
    envelope_.recipients = {std::string(recipient.value_or(""))};
    if (recipient && std::ranges::any_of(refusing_rules_, &Rule::asks_who_bounced))
        mark_bounced(rules_, envelope_, store_);
    Plan plan(rules_, envelope_, store_.now(), [&](const Rule& rule) {
        return std::ranges::count(refusing_rules_, &rule) > 0 && (recipient || !rule.depends_on_recipient());
    });
    plan.adjust_limits(rules_, store_);
    StoreRequest& request = plan.request;
    request.charge = false;
    add_recipients_so_far(request);
    // The store may guess if only the sender's limits and a first recipient are in question: should it guess wrong, the
    // message gets the same refusal at its end.
    const auto is_of_recipient = [](const Plan::Match& match) { return match.rule->depends_on_recipient(); };
    request.may_guess = !plan.asks_who_is_known && std::ranges::none_of(plan.matches, is_of_recipient) &&
                        std::ranges::all_of(request.claims, [](const Claim& claim) { return claim.recipients <= 1; });

    const std::vector<Refusal> lacks = is_known_to_fit(plan) ? std::vector<Refusal>() : ask_store(plan);

    std::vector<Refusal> reasons;

    for (const Plan::Match& match : plan.always)
        if (plan.is_settled(*match.rule)) reasons.push_back(refusal_always(*match.rule));
    for (const Plan::Cap& cap : plan.caps)
        if (auto past = refusal_by_cap(cap, request.size, recipients_so_far_[{cap.match.rule->name, cap.key}] + 1,
                                       plan.now, true))
            reasons.push_back(std::move(*past));
    reasons.insert(reasons.end(), lacks.begin(), lacks.end());
    if (recipient && reasons.empty()) count_recipient(plan);
    return strictest_refusal(reasons, rules_, plan.doubts);
}

void EarlyCheck::add_recipients_so_far(StoreRequest& request) const {
    for (Claim& claim : request.claims)
        if (const auto so_far = recipients_so_far_.find(claim.counter); so_far != recipients_so_far_.end())
            claim.recipients += so_far->second;
    for (ClaimGroup& group : request.groups) {
        for (std::ptrdiff_t place = std::ssize(group.values); place-- > 0;) {
            const auto claim = group.claims.begin() + place;
            const auto value = group.values.begin() + place;
            if (!values_so_far_.contains({request.claims[*claim].counter, *value})) continue;
            group.claims.erase(claim);
            group.values.erase(value);
        }
    }
}

bool EarlyCheck::is_known_to_fit(const Plan& plan) const {
    const StoreRequest& request = plan.request;
    const auto has_claims = [](const ClaimGroup& group) { return !group.claims.empty(); };
    if (plan.asks_who_is_known || std::ranges::any_of(request.groups, has_claims)) return false;
    return std::ranges::all_of(request.claims, [&](const Claim& claim) {
        const auto seen = seen_used_.find(claim.counter);
        return claim.is_distinct ||
               (seen != seen_used_.end() &&
                !first_excess(seen->second, cost_of(request.size, claim.recipients, false), claim.limits));
    });
}

std::vector<Refusal> EarlyCheck::ask_store(Plan& plan) {
    StoreOutcome outcome;
    try {
        outcome = plan.allot(store_);
    } catch (const StoreUnavailable&) {
        plan.doubts.store = true;
        return {refusal_for_lack_of_store()};
    }
    // During an outage the store may have waived these.
    if (!outcome.refused)
        std::erase_if(plan.always, [](const Plan::Match& match) { return match.rule->whom() != everybody; });
    std::vector<Refusal> lacks;
    for (std::size_t i = 0; i < plan.matches.size(); ++i) {
        Claim& claim = plan.request.claims[i];
        const StoreOutcome::OfClaim& result = outcome.claims[i];
        if (!plan.request.may_guess) seen_used_[claim.counter] = result.used;
        if (outcome.refused && result.shortfall) lacks.push_back(refusal_for_lack_of_room(plan, outcome, i));
        claim.recipients = std::max(claim.recipients, static_cast<std::uint32_t>(result.cost.recipients));
    }
    return lacks;
}

void EarlyCheck::count_recipient(const Plan& plan) {
    const StoreRequest& request = plan.request;
    for (const Plan::Cap& cap : plan.caps) ++recipients_so_far_[{cap.match.rule->name, cap.key}];
    for (const Claim& claim : request.claims) recipients_so_far_[claim.counter] = claim.recipients;
    for (const ClaimGroup& group : request.groups)
        for (std::size_t place = 0; place < group.values.size(); ++place)
            if (group.values[place] != 0)
                values_so_far_.emplace(request.claims[group.claims[place]].counter, group.values[place]);
}

}  // namespace mailweir
