#include "cli/text/key_text.hpp"

#include <unistd.h>

#include <utility>

#include <boost/describe/enum_to_string.hpp>
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"

namespace mailweir {
namespace {

std::string usage_in_words(const Usage& usage) {
    std::string text = usage.text();
    if (usage.limit_from.starts_with("source:")) text += ", by " + usage.limit_from;
    if (usage.limit_from == "config" || usage.limit_from == "run-time")
        text += ", by a " + usage.limit_from + " override";
    if (usage.backed_off_from) text += fmt::format("; backed off from {}", *usage.backed_off_from);
    if (usage.ramp_ends) text += "; it grows until " + rfc3339(*usage.ramp_ends);
    if (usage.period_ends && !usage.full) text += "; all is back at " + rfc3339(*usage.period_ends);
    if (usage.full)
        text += fmt::format("; room again at {}, in {}", rfc3339(usage.next_free),
                            format_duration(usage.next_free - system_now()));
    if (usage.held.value_or(0) > 0) text += fmt::format("; {} in the queue", counted(*usage.held, "message"));
    if (usage.correspondents) text += "; " + counted(*usage.correspondents, "known correspondent");
    if (usage.waiting) text += "; held mail goes first";
    return usage.queue_full.empty() ? text
                                    : text + "; mail that needs holding is refused: " + printable(usage.queue_full);
}

std::string key_in_words(const Usage& usage) {
    return printable(usage.counter.key) + (usage.frozen ? " (frozen)" : "");
}

std::string hold_in_words(const Hold& hold) {
    if (hold.kind == HoldKind::frozen) return printable(hold.key) + " is frozen";
    if (hold.awaits_hours)
        return fmt::format("by {}, until its release_hours begin in {}", hold.rule, format_duration(hold.wait));
    if (hold.kind == HoldKind::manual) return fmt::format("by {}, for an operator", hold.rule);
    if (hold.kind == HoldKind::fixed) return fmt::format("by {}, for {}", hold.rule, format_duration(hold.wait));
    if (hold.wait == Duration::zero()) return fmt::format("by {}, behind the key's other mail", hold.rule);
    return fmt::format("by {}, for at least {}", hold.rule, format_duration(hold.wait));
}

std::string override_limits_in_words(const Directive& directive) {
    if (directive.limits.lifts_all() && directive.limits.others().empty()) return "any amount";
    std::vector<std::string> limits;
    for (const auto& [id, amount] : directive.limits.all())
        limits.push_back(amount == unlimited ? "any " + (id.is_on_values() ? id.field : id.name())
                                             : id.in_words(amount));
    return fmt::to_string(fmt::join(limits, " and "));
}

std::string override_in_words(const Directive& directive) {
    const auto permanent = directive.uncovered();
    return fmt::format("Rule {} allows {} {}{}{}.", directive.counter.rule, printable(directive.counter.key),
                       override_limits_in_words(directive),
                       directive.until ? ", until " + rfc3339(*directive.until) : "",
                       permanent ? ", and then " + override_limits_in_words(*permanent) + " again" : "");
}

std::string second_freeze_in_words(const KeyChange& change) {
    std::string text = printable(change.directive.counter.key) + " was already frozen.";
    if (!change.stopped) return text + " Any mail that was released and has not left is frozen again.";
    if (*change.stopped == 0) return text;
    return text + fmt::format(" This has stopped {} that had been released and had not left.",
                              counted(*change.stopped, "message"));
}

std::string reset_in_words(const KeyChange& change) {
    const auto& [rule, key] = change.directive.counter;
    return fmt::format("Cleared {}{}{}{}.", counted(change.cleared, "counter"),
                       key.empty() ? "" : " of " + printable(key), rule.empty() ? "" : " under rule " + rule,
                       change.back_offs_ended == 0 ? "" : ", and ended " + counted(change.back_offs_ended, "back-off"));
}

std::string change_in_words(const KeyChange& change) {
    const Directive& directive = change.directive;
    const std::string key = printable(directive.counter.key);
    if (directive.kind == Directive::Kind::reset) return reset_in_words(change);
    if (directive.kind == Directive::Kind::override) {
        if (change.has_returned) return "The temporary override has ended. " + override_in_words(directive);
        const bool replaces = change.was_in_force && !directive.uncovered();
        if (directive.in_force)
            return override_in_words(directive) + (replaces ? " That replaces its earlier override." : "");
        return fmt::format("{} {} override under rule {}.", key, change.was_in_force ? "has no more" : "had no",
                           directive.counter.rule);
    }
    if (directive.in_force) return change.was_in_force ? second_freeze_in_words(change) : key + " is now frozen.";
    if (!change.frozen_by.empty())
        return fmt::format("{} is thawed, but stays frozen as part of {}.", key, printable(change.frozen_by));
    if (!change.was_in_force) return key + " was not frozen.";
    const std::uint64_t held = change.held.value_or(0);
    return key + " is thawed: its mail goes on at its pace." +
           (held == 0 ? "" : fmt::format(" It has {} in the queue.", counted(held, "message")));
}

}  // namespace

void print_usage(const std::vector<Usage>& usage) {
    std::string key;
    for (const Usage& row : usage) {
        if (std::exchange(key, row.counter.key) != row.counter.key) fmt::print("{}\n", key_in_words(row));
        fmt::print("  {}: {}\n", row.counter.rule, usage_in_words(row));
    }
}

void print_top(const std::vector<Usage>& fullest) {
    constexpr std::size_t bar_width = 20;
    if (fullest.empty()) fmt::print("No key has used anything.\n");
    for (const Usage& row : fullest) {
        const auto filled = static_cast<std::size_t>(std::min(row.share(), 1.0) * bar_width);
        if (::isatty(STDOUT_FILENO) != 0) fmt::print("[{:.<{}}] ", std::string(filled, '#'), bar_width);
        fmt::print("{:3}%  {}  {}: {}\n", row.used * 100 / row.limit, key_in_words(row), row.counter.rule, row.text());
    }
}

void print_providers(const std::vector<ProviderReport>& reports) {
    if (reports.empty()) fmt::print("No provider has had mail.\n");
    for (const auto& [outcomes, has_outcomes, pace, held] : reports) {
        fmt::print("{}\n", printable(outcomes.provider));
        if (const OutcomeCounts& counts = outcomes.counts; has_outcomes)
            fmt::print("  {} sent, {} deferred, {} bounced and {} throttled since {}\n", counts.sent, counts.deferred,
                       counts.bounced, counts.throttled, rfc3339(outcomes.since));
        for (const Usage& row : pace) fmt::print("  {}: {}\n", row.counter.rule, usage_in_words(row));
        if (outcomes.last_reply_at)
            fmt::print("  last refusal, at {}: {}\n", rfc3339(*outcomes.last_reply_at), printable(outcomes.last_reply));
    }
}

void print_explanation(const Explanation& explanation) {
    if (!explanation.country.empty()) fmt::print("The client is in {}.\n", explanation.country);
    if (!explanation.asn.empty()) fmt::print("The client is in AS{}.\n", explanation.asn);
    for (const RuleFinding& rule : explanation.rules) {
        fmt::print("{} {}\n", rule.rule,
                   rule.why_not.empty() ? "matches" : "does not match: " + printable(rule.why_not));
        for (const Usage& row : rule.usage) fmt::print("  {}: {}\n", key_in_words(row), usage_in_words(row));
    }
    for (const auto& [counter, action] : explanation.dry_runs)
        fmt::print("{} would {} it, but is a dry run\n", counter.rule, boost::describe::enum_to_string(action, ""));
    for (const RecipientFinding& finding : explanation.recipients) {
        std::vector<std::string> holds(finding.holds.size());
        std::ranges::transform(finding.holds, holds.begin(), hold_in_words);
        std::string fate = holds.empty() ? "accepted" : fmt::format("held: {}", fmt::join(holds, "; "));
        if (!finding.discarded_by.empty()) fate = "accepted, and dropped by " + finding.discarded_by;
        if (!finding.reply.empty()) fate = "refused: " + finding.reply;
        const char* const who = finding.known == true ? " is known, and" : " is a stranger, and";
        fmt::print("<{}>{}{} would be {}\n", printable(finding.recipient),
                   finding.provider.empty() ? "" : " (at " + printable(finding.provider) + ')',
                   finding.known ? who : "", fate);
    }
    if (!explanation.queue_full.empty()) fmt::print("The queue has no room: {}.\n", printable(explanation.queue_full));
}

void print_key_changes(const std::vector<KeyChange>& changes) {
    for (const KeyChange& change : changes) {
        fmt::print("{}\n", change_in_words(change));
        if (change.forgotten_since)
            fmt::print("Cleared {}, and forgot {} that it has gained since {}.\n", counted(change.cleared, "counter"),
                       counted(change.forgotten, "correspondent"), rfc3339(*change.forgotten_since));
    }
}

void print_forgotten(const Forgotten& forgotten) {
    fmt::print("Forgot {} of {}.\n", counted(forgotten.correspondents, "correspondent"),
               counted(forgotten.keys, "key"));
}

void print_learnt(const LearnResult& result) {
    fmt::print("Learnt from {} of the {} that left.\n", result.taught, counted(result.messages, "message"));
    if (result.too_old > 0) fmt::print("  Older than [correspondents] memory: {}\n", result.too_old);
    if (const std::uint64_t others = result.messages - result.too_old - result.taught; others > 0)
        fmt::print("  Without a login or a sender that a rule asks about: {}\n", others);
}

void print_frozen_keys(const std::vector<Directive>& freezes) {
    if (freezes.empty()) fmt::print("No key is frozen.\n");
    for (const Directive& freeze : freezes) {
        const auto& [rule, key] = freeze.counter;
        fmt::print("{} is frozen since {}, by {}.\n", printable(key), rfc3339(freeze.since()),
                   rule.empty() ? "an operator" : "rule " + rule);
    }
}

void print_overrides(const std::vector<Directive>& overrides) {
    if (overrides.empty()) fmt::print("No override is set at run time.\n");
    for (const Directive& directive : overrides) fmt::print("{}\n", override_in_words(directive));
}

}  // namespace mailweir
