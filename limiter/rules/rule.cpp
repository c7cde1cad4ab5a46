#include "limiter/rules/rule.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "common/mail/address.hpp"

namespace mailweir {
namespace {

const LimitSet* row_for(const Rule& rule, const std::string& key, const ValueOfField& value_of) {
    return rule.from_source ? rule.from_source->find(key, rule.per, value_of) : nullptr;
}

bool is_inbound(const Message& message, const AddressOptions& options) {
    if (!message.user.empty() || options.own_domains.empty() || message.recipients.empty()) return false;
    const Origin origin(message, options);
    return std::ranges::all_of(message.recipients, [&](const std::string& to) {
        return origin.is_internal(normal_address(to, options.tag_separators));
    });
}

}  // namespace

bool Rule::may_limit(Metric metric) const {
    return limits[metric] != unlimited || overrides.any_limits(metric) ||
           (from_source && from_source->any_limits(metric));
}

bool Rule::has_override_for(const std::string& key) const {
    const ValueOfField value_of = values_in(key);
    if (overrides.find(key, per, value_of) != nullptr) return true;
    const LimitSet* row = row_for(*this, key, value_of);
    return row != nullptr && *row != LimitSet();
}

bool Rule::lacks_source() const {
    return (!override_from.empty() && !from_source) || std::ranges::count(when.sources(), nullptr) > 0 ||
           std::ranges::count(exempt.sources(), nullptr) > 0;
}

std::string Rule::why_not_overridden(const LimitId& id) const {
    if (period.is_message() && !id.descriptor().fits_one_message)
        return fmt::format("rule {} is for one message, so it has no {}", name, id.name());
    if (limits.allows_override_of(id)) return "";
    return fmt::format(R"(rule {} has no {}; the rule itself must name it, if only as "unlimited")", name,
                       id.is_on_values() ? "distinct limit on " + id.field : id.name());
}

RecipientKinds Rule::whom() const {
    return {.strangers = when.known != true && exempt.known != false,
            .known = when.known != false && exempt.known != true};
}

bool Rule::needs_login() const {
    const auto is_of_login = [](const KeyField& field) { return field.address_field().kind == KeyField::Kind::user; };
    return std::ranges::any_of(per, is_of_login) || when.authenticated == true || when.user ||
           exempt.authenticated == false;
}

bool Rule::needs_providers() const {
    const KeyField provider{KeyField::Kind::provider};
    return when.provider || exempt.provider || std::ranges::count(per, provider) > 0 ||
           std::ranges::count(distinct, provider) > 0;
}

std::set<OutcomeKind> Rule::outcomes_counted() const {
    std::set<OutcomeKind> kinds;
    for (const Limit& limit : limits.others())
        if (limit.id.is_on_outcomes()) kinds.insert({OutcomeKind::failed, limit.id.descriptor().counted});
    return kinds;
}

bool Rule::goes_by_receiver() const {
    return per == Per(1) ? when.phrases.empty() && exempt.phrases.empty()
                         : std::ranges::all_of(per, &KeyField::is_destination);
}

Per Rule::fields() const {
    Per all = per;
    all.insert(all.end(), distinct.begin(), distinct.end());
    for (const Condition* condition : {&when, &exempt}) std::ranges::move(condition->fields(), std::back_inserter(all));
    return all;
}

bool Rule::has_key_of_recipient() const {
    return std::ranges::any_of(per, &KeyField::is_of_recipient);
}

bool Rule::depends_on_recipient() const {
    return has_key_of_recipient() || when.depends_on_recipient() || exempt.depends_on_recipient() ||
           whom() != everybody || std::ranges::any_of(distinct, &KeyField::is_of_recipient);
}

bool Rule::depends_on_headers() const {
    return std::ranges::any_of(per, &KeyField::is_from_header) ||
           std::ranges::any_of(distinct, &KeyField::is_from_header) || when.depends_on_headers() ||
           exempt.depends_on_headers();
}

bool Rule::applies_at(TimePoint now) const {
    return (!when.hours || when.hours->contains(now, zone)) && !(exempt.hours && exempt.hours->contains(now, zone));
}

std::optional<TimePoint> Rule::next_change_of_hours(TimePoint now) const {
    std::optional<TimePoint> next;
    for (const auto* hours : {&when.hours, &exempt.hours, &release_hours})
        if (const auto change = *hours ? (*hours)->next_change(now, zone) : std::nullopt) keep_earliest(next, *change);
    return next;
}

bool Rule::applies_to(const Origin& origin, bool headers_known) const {
    return when.tally(origin, headers_known).all && !exempt.tally(origin, headers_known).any;
}

bool Rule::may_apply_to(const ValueOfField& value_of) const {
    return when.tally(value_of).all && !exempt.tally(value_of).any;
}

bool Rule::applies_to_recipient(const Origin& origin, const std::string& normal_recipient) const {
    if (!when.depends_on_recipient() && !exempt.depends_on_recipient()) return true;
    return when.tally_for(origin, normal_recipient).all && !exempt.tally_for(origin, normal_recipient).any;
}

bool Rule::has_key_for(const Origin& origin, const std::string& normal_recipient, bool headers_known) const {
    std::string buffer;
    return std::ranges::all_of(per, [&](const KeyField& field) {
        return (!headers_known && field.is_from_header()) || !origin.view_of(field, normal_recipient, buffer).empty();
    });
}

const Rule* Rules::find(std::string_view name) const {
    const auto found = std::ranges::find(list, name, &Rule::name);
    return found == list.end() ? nullptr : &*found;
}

LimitSet Rules::limits_for(const Rule& rule, const CounterId& counter, const ValueOfField& value_of) const {
    const LimitSet* override = rule.overrides.find(counter.key, rule.per, value_of);
    LimitSet limits = override != nullptr ? *override : rule.limits;
    if (const LimitSet* row = override == nullptr ? row_for(rule, counter.key, value_of) : nullptr) limits.apply(*row);
    if (const auto at_run_time = directives->override_for(counter, rule.per, value_of)) {
        if (at_run_time->lifts_all()) limits.lift_all();
        limits.apply(*at_run_time);
    }
    return limits;
}

std::string Rules::origin_of_limit(const Rule& rule, const CounterId& counter, const LimitId& id) const {
    const ValueOfField value_of = values_in(counter.key);
    if (const auto at_run_time = directives->override_for(counter, rule.per, value_of);
        at_run_time && (at_run_time->lifts_all() || at_run_time->find(id)))
        return "run-time";
    if (rule.overrides.find(counter.key, rule.per, value_of) != nullptr) return "config";
    const LimitSet* row = row_for(rule, counter.key, value_of);
    return row != nullptr && row->find(id) ? "source:" + rule.override_from : "rule";
}

bool Rules::depend_on_local() const {
    const auto asks = [](const auto& table) { return table.when.local || table.exempt.local; };
    return std::ranges::any_of(list, asks) || std::ranges::any_of(identities, asks);
}

bool Rules::learns() const {
    return std::ranges::any_of(list, [](const Rule& rule) { return rule.whom() != everybody; });
}

bool Rules::may_ask_who_bounced(const Message& message) const {
    return std::ranges::any_of(
        list, [&](const Rule& rule) { return rule.asks_who_bounced() && rule.may_apply_to_owner_of(message); });
}

TimePoint Rules::start_of_incident(TimePoint seen) const {
    Duration longest = std::chrono::days(1);
    for (const Rule& rule : list)
        if (rule.whom() != everybody) longest = std::max(longest, rule.period.length);
    return seen - longest;
}

// Mail from other sites has no login, and its senders are not to fill the store unless a rule asks about them.
std::string Rules::owner_to_learn(const Message& message) const {
    const auto may_ask = [&](const Rule& rule) {
        return rule.whom() != everybody && rule.may_apply_to_owner_of(message);
    };
    return std::ranges::any_of(list, may_ask) && !is_inbound(message, addresses) ? owner_of(message, addresses) : "";
}

bool Rules::needs_providers(const Message& envelope) const {
    return std::ranges::any_of(list, [&](const Rule& rule) {
        return rule.needs_providers() &&
               (rule.applies_to(Origin(envelope, addresses), false) || may_identify(envelope));
    });
}

bool Rules::may_identify(const Message& envelope) const {
    if (identities.empty() || !envelope.user.empty()) return false;
    const Origin origin(envelope, addresses);
    return std::ranges::any_of(identities, [&](const Identity& identity) { return identity.trusts(origin, false); });
}

bool Rules::follows_outcomes(const Message& message) const {
    const auto counts = [&](const Rule& rule) {
        return (rule.counts_failures() || rule.backs_off_by_mail()) && (!message.user.empty() || !rule.needs_login());
    };
    return has_feedback &&
           (std::ranges::any_of(list, counts) || may_ask_who_bounced(message) || !owner_to_learn(message).empty());
}

std::string Rules::why_unknown(const KeyField& field) const {
    if (!field.is_location()) return "";
    return locator ? locator->why_unknown(field.kind) : Locator().why_unknown(field.kind);
}

std::vector<std::string> Rules::frozen_keys_of(const Message& message) const {
    std::vector<std::string> keys;
    for (const auto& [key, since] : directives->freezes_of(message, addresses)) keys.push_back(key);
    return keys;
}

std::set<std::string> Rules::header_names() const {
    std::set<std::string> names = directives->header_names();
    const auto add = [&](const Per& fields) {
        for (const KeyField& field : fields)
            if (field.is_from_header()) names.emplace(field.header_name());
    };
    for (const Rule& rule : list) add(rule.fields());
    for (const Priority& priority : priorities) add(priority.when.fields());
    for (const Identity& identity : identities) add(identity.fields());
    if (reads_reports) names.emplace("message-id");
    return names;
}

bool Rules::may_hold(const Message& envelope) const {
    if (!frozen_keys_of(envelope).empty() || !directives->header_names().empty() || may_identify(envelope)) return true;
    const Origin origin(envelope, addresses);
    const auto may_hold_for = [&](const Rule& rule, const std::string& recipient) {
        const std::string normal = normal_address(recipient, addresses.tag_separators);
        if (rule.asks_who_bounced() || (!envelope.unresolved.empty() && rule.needs_providers())) return true;
        return rule.applies_to_recipient(origin, normal) && rule.has_key_for(origin, normal, false);
    };
    return std::ranges::any_of(list, [&](const Rule& rule) {
        return !rule.refuses() && !rule.dry_run && rule.applies_to(origin, false) &&
               std::ranges::any_of(envelope.recipients, [&](const auto& to) { return may_hold_for(rule, to); });
    });
}

}  // namespace mailweir
