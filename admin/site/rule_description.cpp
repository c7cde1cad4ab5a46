#include "admin/site/rule_description.hpp"

#include <algorithm>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

std::string limits_in_words(const LimitSet& limits) {
    std::vector<std::string> parts;
    for (const auto& [id, amount] : limits.finite()) parts.push_back(id.in_words(amount));
    return parts.empty() ? "any amount" : fmt::to_string(fmt::join(parts, " and "));
}

std::string allowance_in_words(const Rule& rule) {
    std::vector<std::string> fields;
    for (const KeyField& field : rule.per) {
        std::string name = field.kind == KeyField::Kind::header ? "value of the header " + field.header : field.name();
        if (field.is_domain()) std::ranges::replace(name, '_', ' ');
        fields.push_back(name);
    }
    const std::string whose =
        rule.per.front().kind == KeyField::Kind::global
            ? "All mail together"
            : fmt::format("Each {}{}", fields.size() > 1 ? "combination of " : "", fmt::join(fields, " and "));
    const std::string limits = limits_in_words(rule.limits);
    if (rule.period.is_message() && rule.per == Per(1)) return fmt::format("One message is allowed {}.", limits);
    const char* const which = rule.period.unit ? "each" : "any";
    return fmt::format("{} is allowed {} in {} {}.", whose, limits, rule.period.is_message() ? "one" : which,
                       rule.period.text());
}

std::string action_in_words(const Rule& rule) {
    if (rule.discards()) return "accepted, logged and dropped";
    if (rule.refuses() && rule.period.is_message()) return "refused";
    if (rule.refuses()) return rule.action == Action::reject ? "refused for good (550)" : "refused for now (451)";
    const std::string by_relay = rule.relay.empty() ? "" : " to relay " + rule.relay;
    if (rule.hold == HoldKind::paced) return "held, and released" + by_relay + " as there is room";
    if (rule.hold == HoldKind::manual) return "held until an operator releases it" + by_relay;
    if (rule.hold_for == Duration::zero()) return "taken from the MTA, and released" + by_relay + " at once";
    return fmt::format("held for {}, and then released{}", format_duration(rule.hold_for), by_relay);
}

bool contradicts_its_key(const Rule& rule) {
    const auto is_needed = [&](const KeyField& field) { return std::ranges::count(rule.per, field) > 0; };
    const bool lacks_login = rule.when.authenticated == false || rule.exempt.authenticated == true;
    return (lacks_login && rule.needs_login()) ||
           (rule.when.missing && std::ranges::all_of(*rule.when.missing, is_needed));
}

void add_times_in_words(const Rule& rule, std::vector<std::string>& sentences) {
    if (rule.release_hours) sentences.push_back(fmt::format("Held mail leaves only {}.", rule.release_hours_in_words));
    if (rule.needs_zone())
        sentences.push_back(
            fmt::format("Times are those of {}.", rule.zone.name().empty() ? "this system" : rule.zone.name()));
}

void add_freezes_in_words(const Rule& rule, std::vector<std::string>& sentences) {
    const char* const is = rule.dry_run ? "would be" : "is";
    if (rule.freeze_after > 0)
        sentences.push_back(fmt::format("A key {} frozen when it has offered {} messages past the limit within {}.", is,
                                        rule.freeze_after, (rule.period.unit ? "a " : "") + rule.period.text()));
    if (const auto& backlog = rule.freeze_backlog) {
        std::vector<std::string> amounts;
        for (const auto& [id, amount] : LimitSet(*backlog).finite()) amounts.push_back(id.in_words(amount));
        const bool ages = rule.hold == HoldKind::paced && !rule.release_hours;
        sentences.push_back(fmt::format("A key {} frozen when it has {} waiting under this rule{}.", is,
                                        fmt::join(amounts, " or "),
                                        ages ? ", or more than can leave before they expire" : ""));
    }
    if (!rule.on_freeze.empty())
        sentences.push_back(
            fmt::format("A freeze {} {}.", rule.dry_run ? "would run" : "runs", rule.on_freeze.front()));
}

void add_feedback_in_words(const Rule& rule, std::vector<std::string>& sentences) {
    if (rule.counts_failures())
        sentences.emplace_back(
            "Once a key has reached a limit on what becomes of its mail, all its mail is past the limit.");
    if (rule.limits.find({LimitKind::failure_share}) || rule.limits.find({LimitKind::complaint_share}))
        sentences.push_back(fmt::format("The share applies from {} on, delivered or failed.",
                                        counted(rule.min_deliveries, "recipient")));
    if (rule.back_off)
        sentences.push_back(
            fmt::format("When a receiver throttles, its count and recipients are halved, down to {}%, and then grow by "
                        "a fifth every {} while mail is delivered.",
                        rule.back_off->floor, format_duration(rule.back_off->step)));
}

std::string ramp_in_words(const Ramp& ramp) {
    if (ramp.steps.empty())
        return fmt::format("A key begins with {} of its count and recipients, and has all {} after its first mail.",
                           format_fine_percent(ramp.from), format_duration(ramp.over));
    return fmt::format(
        "A key warms up by the steps {}, and moves up after a period in which it has used half of its step and has not "
        "backed off.",
        fmt::join(ramp.steps, ", "));
}

std::vector<std::string> rule_in_words(const Rule& rule) {
    constexpr std::size_t max_overrides_named = 10;
    std::vector<std::string> sentences;
    if (!rule.when.phrases.empty())
        sentences.push_back(fmt::format("Applies when {}.", fmt::join(rule.when.phrases, ", and ")));
    if (!rule.exempt.phrases.empty())
        sentences.push_back(fmt::format("Does not apply when {}.", fmt::join(rule.exempt.phrases, ", or ")));
    if (contradicts_its_key(rule))
        sentences.emplace_back("It can never apply, since such mail has no key under its per.");
    if (!rule.always) sentences.push_back(allowance_in_words(rule));
    const auto& overrides = rule.overrides.described();
    for (std::size_t i = 0; i < std::min(overrides.size(), max_overrides_named); ++i)
        sentences.push_back(
            fmt::format("But {} is allowed {}.", overrides[i].first, limits_in_words(overrides[i].second)));
    if (!rule.override_from.empty())
        sentences.push_back(fmt::format("The source {} has other limits for some keys.", rule.override_from));
    if (const auto& earn = rule.earn)
        sentences.push_back(
            fmt::format("A key may earn more than the rule's limit: {} times its busiest period in the last {}, "
                        "leaving out the last week, {}.",
                        earn->times, format_duration(earn->over),
                        earn->up_to ? fmt::format("up to {} times that limit", *earn->up_to) : "with no cap"));
    if (rule.ramp) sentences.push_back(ramp_in_words(*rule.ramp));
    if (overrides.size() > max_overrides_named)
        sentences.push_back(fmt::format("It has {} in all.", counted(overrides.size(), "override")));
    sentences.push_back(fmt::format("{} {} {}{}.", rule.always ? "Every message" : "Mail past that",
                                    rule.dry_run ? "would be" : "is", action_in_words(rule),
                                    rule.dry_run ? ", but this is a dry run, which only reports it" : ""));
    if (rule.reserve > 0)
        sentences.push_back(
            fmt::format("The last {}% of each limit is kept for high mail and for light users.", rule.reserve));
    if (rule.diverts && !rule.always) sentences.emplace_back("Such mail does not use up the allowance.");
    if (rule.always &&
        std::ranges::any_of(std::array{"{limit}", "{used}", "{period}", "{retry_at}"},
                            [&](const char* field) { return rule.reply.find(field) != std::string::npos; }))
        sentences.emplace_back("It counts nothing, so only {rule} is filled in in its reply.");
    add_feedback_in_words(rule, sentences);
    add_times_in_words(rule, sentences);
    add_freezes_in_words(rule, sentences);
    if (rule.warn_at > 0) sentences.push_back(fmt::format("There is a warning at {}% of a limit.", rule.warn_at));
    if (rule.tells_user) sentences.emplace_back("The logged-in user gets its notices.");
    return sentences;
}

}  // namespace

RuleDescription describe_rule(const Rule& rule) {
    return {rule.name, rule.action, rule.dry_run, rule_in_words(rule)};
}

std::string identity_in_words(const Identity& identity) {
    const auto source = [](const KeyField& field) {
        return field.is_from_header() ? "its header " + field.header : "its sender";
    };
    const std::vector<std::string>& exempt = identity.exempt.phrases;
    return fmt::format(
        "Identity: when {}{}, mail without a login is that of {}{}, or of the mailbox whose Sieve has "
        "redirected it.",
        fmt::join(identity.when.phrases, ", and "),
        exempt.empty() ? "" : fmt::format(", unless {}", fmt::join(exempt, ", or ")), source(identity.login_from),
        identity.client_from ? ", from the client in " + source(*identity.client_from) : "");
}

std::string priority_in_words(const Priority& priority) {
    const char* const order = priority.level == Level::high  ? "before other mail"
                              : priority.level == Level::low ? "after other mail"
                                                             : "as other mail does";
    return fmt::format("Priority {}: when {}, held mail goes {}{}.", priority.name,
                       fmt::join(priority.when.phrases, ", and "), order,
                       priority.lifetime ? ", and expires after " + format_duration(*priority.lifetime) : "");
}

}  // namespace mailweir
