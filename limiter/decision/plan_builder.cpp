// The constructor of Plan, which matches the rules against a message.
#include <algorithm>
#include <map>

#include "common/mail/address.hpp"
#include "limiter/decision/plan.hpp"
#include "limiter/decision/provider_wait.hpp"
#include "limiter/decision/reserve.hpp"
#include "limiter/rules/encoded_keys.hpp"

namespace mailweir {
namespace {

Claim::Role role_of(const Rule& rule) {
    if (rule.refuses()) return Claim::Role::refusing;
    return rule.paces() ? Claim::Role::paced : Claim::Role::capped;
}

class PlanBuilder {
public:
    PlanBuilder(Plan& plan, const Rules& rules, const Message& message, std::span<const std::string> paced)
        : plan_(plan),
          rules_(rules),
          paced_(paced),
          origin_(origin_for_keys(rules, message)),
          traits_(message.recipients.size()) {
        normal_.reserve(message.recipients.size());
        for (const std::string& to : message.recipients)
            normal_.push_back(normal_address(to, rules.addresses.tag_separators));
    }

    void add(const Rule& rule) {
        if (!rule.applies_to(origin_, true) || !rule.applies_at(plan_.now)) return;
        SmallVector<std::uint32_t> covered;
        const std::set<std::string>& unresolved = origin_.message->unresolved;
        const bool awaits_providers = !unresolved.empty() && rule.paces() && rule.needs_providers();
        for (std::uint32_t recipient = 0; recipient < normal_.size(); ++recipient) {
            if (awaits_providers && unresolved.contains(std::string(domain_of(normal_[recipient]))))
                await_provider(recipient);
            else if (rule.applies_to_recipient(origin_, normal_[recipient]))
                covered.push_back(recipient);
        }
        if (covered.empty()) return;
        if (rule.always)
            add_always(rule, covered);
        else if (rule.period.is_message())
            add_caps(rule, covered);
        else
            add_claims(rule, covered);
    }

    // If the store is to look at addresses, each has a group of its own.
    void add_groups() {
        const bool by_address = plan_.asks_who_is_known || !plan_.request.owner.empty();
        std::map<Traits, std::size_t> by_traits;
        for (std::uint32_t recipient = 0; recipient < traits_.size(); ++recipient) {
            Traits& traits = traits_[recipient];
            if (by_address) traits.address = digest_of(normal_[recipient], rules_.digest_key);
            if (!by_address && traits.claims.empty() && traits.held_always.empty()) continue;
            const std::size_t group =
                traits_.size() == 1 ? 0 : by_traits.try_emplace(traits, plan_.groups.size()).first->second;
            if (group == plan_.groups.size()) {
                add_group(traits);
                if (plan_.asks_who_is_known) plan_.answers.add(group, normal_[recipient], origin_, rules_);
            }
            plan_.groups[group].recipients.push_back(recipient);
            ++plan_.request.groups[group].recipients;
        }
    }

private:
    // Recipients share a group if they have all this in common.
    struct Traits {
        SmallVector<std::uint32_t> claims;
        std::vector<Digest> values;  // of the first claims, up to the last distinct one
        std::vector<const Rule*> held_always;
        RecipientKinds refused_for;
        Digest address = 0;

        bool operator<(const Traits& other) const {
            return std::tie(address, claims, values, held_always) <
                   std::tie(other.address, other.claims, other.values, other.held_always);
        }
    };

    void add_group(const Traits& traits) {
        plan_.groups.push_back({{}, traits.held_always});
        ClaimGroup& group = plan_.request.groups.emplace_back(ClaimGroup{.claims = traits.claims,
                                                                         .values = traits.values,
                                                                         .address = traits.address,
                                                                         .refused_for = traits.refused_for});
        if (!group.values.empty()) group.values.resize(group.claims.size());
        for (const Rule* rule : traits.held_always) group.hold_for(rule->whom());
    }

    void await_provider(std::uint32_t recipient) {
        std::vector<const Rule*>& held = traits_[recipient].held_always;
        if (std::ranges::count(held, &provider_wait()) == 0) held.push_back(&provider_wait());
    }

    void add_always(const Rule& rule, const SmallVector<std::uint32_t>& covered) {
        plan_.always.push_back({&rule, covered});
        plan_.asks_who_is_known = plan_.asks_who_is_known || rule.whom() != everybody;
        if (rule.dry_run) return;
        for (const std::uint32_t recipient : covered) {
            if (!rule.refuses()) traits_[recipient].held_always.push_back(&rule);
            if (rule.refuses() && rule.whom() != everybody) traits_[recipient].refused_for.add(rule.whom());
        }
    }

    void add_caps(const Rule& rule, const SmallVector<std::uint32_t>& covered) {
        std::map<std::string, SmallVector<std::uint32_t>> by_key;
        for (const std::uint32_t recipient : covered)
            if (const auto key = key_of(rule.per, origin_, normal_[recipient])) by_key[*key].push_back(recipient);
        for (const auto& [key, recipients] : by_key) {
            const std::string& first = normal_[recipients.front()];
            const auto value_of = [&](const KeyField& field) { return origin_.value_of(field, first); };
            plan_.caps.push_back(
                {{&rule, recipients}, key, rules_.limits_for(rule, {rule.name, key}, value_of).on_mail()});
            if ((!rule.refuses() || rule.dry_run) && plan_.caps.back().excess(plan_.request.size, recipients.size()))
                add_always(rule, recipients);
        }
    }

    void add_claims(const Rule& rule, const SmallVector<std::uint32_t>& covered) {
        std::map<std::string, std::uint32_t> by_key;
        std::optional<std::uint32_t> index;
        for (const std::uint32_t recipient : covered) {
            if (!index || rule.has_key_of_recipient()) {
                auto key = key_of(rule.per, origin_, normal_[recipient]);
                if (!key) continue;
                index = static_cast<std::uint32_t>(claims().size());
                if (covered.size() > 1) index = by_key.try_emplace(*key, *index).first->second;
                if (index == claims().size()) open_claims(rule, normal_[recipient], *key);
            }
            join(*index, recipient);
        }
    }

    // Adds the rule's claim for the key, which it takes, and after that one for each limit on different values. Claims
    // are filled in where they stay, since moving a string is not free.
    void open_claims(const Rule& rule, std::string_view recipient, std::string& key) {
        const auto value_of = [&](const KeyField& field) { return origin_.value_of(field, recipient); };
        Claim& claim = claims().emplace_back();
        claim.counter.rule = rule.name;
        claim.counter.key = std::move(key);
        claim.window = rule.window_at(plan_.now);
        claim.role = std::ranges::count(paced_, rule.name) > 0 ? Claim::Role::paced : role_of(rule);
        claim.dry_run = rule.dry_run;
        claim.whom = rule.whom();
        const LimitSet limits = rules_.limits_for(rule, claim.counter, std::ref(value_of));
        claim.limits = limits.on_mail();
        plan_.matches.emplace_back().rule = &rule;
        plan_.asks_who_is_known = plan_.asks_who_is_known || claim.whom != everybody;
        if (rule.distinct.empty()) return;

        const Claim own = claim;
        for (const KeyField& field : rule.distinct) {
            const LimitId id{LimitKind::distinct, field.name()};
            const std::uint64_t limit = limits.find(id).value_or(unlimited);
            if (limit == unlimited) continue;
            Claim& of_values = claims().emplace_back(own);
            of_values.counter = own.counter.of_distinct(id.field);
            of_values.limits = no_limits;
            of_values.limits.recipients = limit;
            of_values.is_distinct = true;
            plan_.matches.push_back({&rule, {}, &field});
        }
    }

    void join(std::uint32_t index, std::uint32_t recipient) {
        Traits& traits = traits_[recipient];
        plan_.matches[index].recipients.push_back(recipient);
        if (Claim& claim = claims()[index]; claim.counts_all() && !claim.needs_groups())
            ++claim.recipients;
        else
            traits.claims.push_back(index);

        while (++index < plan_.matches.size() && plan_.matches[index].distinct != nullptr) {
            const std::string value = origin_.value_of(*plan_.matches[index].distinct, normal_[recipient]);
            if (value.empty()) continue;
            plan_.matches[index].recipients.push_back(recipient);
            traits.values.resize(traits.claims.size());
            traits.claims.push_back(index);
            traits.values.push_back(digest_of(value, rules_.digest_key));
        }
    }

    std::vector<Claim>& claims() { return plan_.request.claims; }

    Plan& plan_;
    const Rules& rules_;
    std::span<const std::string> paced_;
    Origin origin_;
    SmallVector<std::string> normal_;
    SmallVector<Traits> traits_;
};

}  // namespace

Plan::Plan(const Rules& rules, const Message& message, TimePoint at, const Wanted& wanted, bool learns,
           std::span<const std::string> paced)
    : now(at), doubts{.providers = message.lacks_providers} {
    request.size = message.size;
    request.claims.reserve(rules.list.size());
    PlanBuilder builder(*this, rules, message, paced);
    for (const Rule& rule : rules.list)
        if (wanted(rule)) builder.add(rule);
    if (asks_who_is_known || learns) {
        request.owner = rules.owner_to_learn(message);
        request.memory = rules.correspondents;
        request.learns = learns && !request.owner.empty();
    }
    builder.add_groups();
    if (std::ranges::none_of(matches, [](const Match& match) { return match.rule->reserve > 0; })) return;
    owner_in_reserve_ = name_in_reserve(message, rules.addresses);
    if (const Priority* priority = priority_of(rules.priorities, message, rules.addresses, at)) level = priority->level;
}

}  // namespace mailweir
