// The commands that tell where keys stand: usage, top, providers and explain. A key may hold whatever a sender wrote,
// so control characters in it are escaped.
#include <unistd.h>

#include <utility>

#include <fmt/ranges.h>

#include "admin/keys/provider_admin.hpp"
#include "admin/keys/reply_admin.hpp"
#include "admin/keys/usage_admin.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output.hpp"
#include "config/config.hpp"
#include "limiter/decision/provider_wait.hpp"

namespace mailweir {
namespace {

std::string dry_run_in_words(const Usage& usage) {
    if (!usage.dry_run) return "";
    if (usage.dry_run->count == 0) return " (a dry run)";
    return fmt::format(" (a dry run: {} for {} went past the limit)", counted(usage.dry_run->count, "message"),
                       counted(usage.dry_run->recipients, "recipient"));
}

std::string usage_in_words(const Usage& usage) {
    std::string text = usage.text() + dry_run_in_words(usage);
    if (usage.limit_from == "earned")
        text += usage.capped_until ? ", as the rule is new, until " + rfc3339(*usage.capped_until)
                                   : ", which it has earned";
    if (usage.limit_from.starts_with("source:")) text += ", by " + usage.limit_from;
    if (usage.limit_from == "config" || usage.limit_from == "run-time")
        text += ", by a " + usage.limit_from + " override";
    if (usage.backed_off_from) text += fmt::format("; backed off from {}", *usage.backed_off_from);
    if (usage.reserve > 0) text += fmt::format("; the last {}% is for high mail and light users", usage.reserve);
    if (usage.ramp_ends) text += "; it grows until " + rfc3339(*usage.ramp_ends);
    if (usage.ramp_step) text += fmt::format("; on step {} of its ramp", *usage.ramp_step);
    if (usage.period_ends && !usage.full) text += "; the count starts again at " + rfc3339(*usage.period_ends);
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
    if (hold.rule == provider_wait().name) return "until its provider is known";
    if (hold.awaits_hours)
        return fmt::format("by {}, until its release_hours begin in {}", hold.rule, format_duration(hold.wait));
    if (hold.kind == HoldKind::manual) return fmt::format("by {}, for an operator", hold.rule);
    if (hold.kind == HoldKind::fixed) return fmt::format("by {}, for {}", hold.rule, format_duration(hold.wait));
    if (hold.for_unreserved)
        return fmt::format("by {}, since only its reserve is left to this sender's mail", hold.rule);
    if (hold.wait == Duration::zero()) return fmt::format("by {}, behind the key's other mail", hold.rule);
    return fmt::format("by {}, for at least {}", hold.rule, format_duration(hold.wait));
}

void print_users_of(const Usage& usage) {
    for (const KeyUser& user : usage.used_by) fmt::print("      sent by {}\n", printable(user.text()));
}

void print_usage(const std::vector<Usage>& usage) {
    std::string key;
    for (auto row = usage.begin(); row != usage.end(); ++row) {
        if (std::exchange(key, row->counter.key) != row->counter.key) fmt::print("{}\n", key_in_words(*row));
        fmt::print("  {}: {}\n", row->counter.rule, usage_in_words(*row));
        if (row + 1 == usage.end() || (row + 1)->counter != row->counter) print_users_of(*row);
    }
}

// On a terminal, each line begins with a bar that shows how full the key is.
void print_top(const std::vector<Usage>& fullest) {
    constexpr std::size_t bar_width = 20;
    if (fullest.empty()) fmt::print("No key has used anything.\n");
    for (const Usage& row : fullest) {
        const auto filled = static_cast<std::size_t>(std::min(row.share(), 1.0) * bar_width);
        if (::isatty(STDOUT_FILENO) != 0) fmt::print("[{:.<{}}] ", std::string(filled, '#'), bar_width);
        fmt::print("{:3}%  {}  {}: {}\n", row.used * 100 / row.limit, key_in_words(row), row.counter.rule,
                   row.text() + dry_run_in_words(row));
        print_users_of(row);
    }
}

void print_providers(const std::vector<ProviderReport>& reports) {
    if (reports.empty()) fmt::print("No provider has had mail.\n");
    for (const auto& [outcomes, has_outcomes, pace, held] : reports) {
        fmt::print("{}\n", printable(outcomes.provider));
        if (const OutcomeCounts& counts = outcomes.counts; has_outcomes)
            fmt::print("  {} sent, {} deferred, {} bounced and {} throttled since {}\n", counts.sent, counts.deferred,
                       counts.bounced, counts.throttled, rfc3339(outcomes.since));
        if (outcomes.counts.forwarded > 0)
            fmt::print("  {} of those forwarded by an alias, and so not paced\n", outcomes.counts.forwarded);
        for (const Usage& row : pace)
            fmt::print("  {}{}: {}\n", row.counter.rule,
                       row.counter.key.starts_with("provider:") && row.counter.key.find(',') == std::string::npos
                           ? ""
                           : ", for " + printable(row.counter.key),
                       usage_in_words(row));
        if (outcomes.last_reply_at)
            fmt::print("  last refusal, at {}: {}\n", rfc3339(*outcomes.last_reply_at), printable(outcomes.last_reply));
    }
}

void print_fate(const RecipientFinding& finding) {
    std::vector<std::string> holds(finding.holds.size());
    std::ranges::transform(finding.holds, holds.begin(), hold_in_words);
    std::string fate = holds.empty() ? "accepted" : fmt::format("held: {}", fmt::join(holds, "; "));
    if (!finding.discarded_by.empty()) fate = "accepted, and dropped by " + finding.discarded_by;
    if (!finding.reply.empty()) fate = "refused: " + finding.reply;
    const char* const who = finding.known == true ? " is known, and" : " is a stranger, and";
    fmt::print("<{}>{}{}{} would be {}\n", printable(finding.recipient),
               finding.provider.empty() ? "" : " (at " + printable(finding.provider) + ')',
               finding.bounced == true ? " (which has bounced or complained)" : "", finding.known ? who : "", fate);
}

void print_explanation(const Explanation& explanation) {
    if (const auto& named = explanation.identity)
        fmt::print("An [[identity]] makes it the mail of {}{}.\n", printable(named->user),
                   named->client.empty() ? "" : ", from " + named->client);
    if (!explanation.country.empty()) fmt::print("The client is in {}.\n", explanation.country);
    if (!explanation.asn.empty()) fmt::print("The client is in AS{}.\n", explanation.asn);
    if (!explanation.priority.empty())
        fmt::print("It has the priority {}, whose level is {}.\n", explanation.priority,
                   boost::describe::enum_to_string(explanation.level, ""));
    for (const RuleFinding& rule : explanation.rules) {
        fmt::print("{} {}\n", rule.rule,
                   rule.why_not.empty() ? "matches" : "does not match: " + printable(rule.why_not));
        for (const Usage& row : rule.usage) fmt::print("  {}: {}\n", key_in_words(row), usage_in_words(row));
    }
    for (const DryRun& dry_run : explanation.dry_runs)
        fmt::print("{} would {} it, but is a dry run\n", dry_run.counter.rule,
                   boost::describe::enum_to_string(dry_run.action, ""));
    for (const RecipientFinding& finding : explanation.recipients) print_fate(finding);
    if (!explanation.queue_full.empty()) fmt::print("The queue has no room: {}.\n", printable(explanation.queue_full));
}

void print_reply_explanation(const ReplyExplanation& reply) {
    const maillog::ReplyKindInfo& kind = maillog::reply_kinds.at(static_cast<std::size_t>(reply.kind));
    fmt::print("{}: it is about {}.\n", kind.name, kind.about);
    fmt::print("It is compared as: {}\n", printable(reply.text));
    if (!reply.glob.empty()) fmt::print("It matches {}, under {}.\n", printable(reply.glob), reply.heading);
    if (reply.is_failure || reply.is_deferral)
        fmt::print("It counts towards the sender's {}{}.\n", reply.is_failure ? "failures" : "deferrals",
                   reply.marks_bounced ? ", and marks the recipient as bounced" : "");
    else
        fmt::print("No sender is blamed for it.\n");
    if (reply.cuts_pace)
        fmt::print("It cuts the pace{}.\n",
                   reply.kind == maillog::ReplyKind::sender_throttling ? " of that sender alone" : "");
    else
        fmt::print("It cuts no pace{}.\n",
                   reply.counts_in_share ? ", unless much of the provider's mail is deferred" : "");
}

// A reply is classed by the config file, so that a new glob can be tried before a reload.
void add_explain_command(CLI::App& program, Invocation& invocation) {
    CLI::App& command =
        add_command(program, "explain", "Tell what would happen to a message now, or how a receiver's reply is classed",
                    invocation);
    const auto reply = std::make_shared<std::string>();
    const auto run = [&invocation, reply](const Message& given) {
        if (reply->empty() && given.recipients.empty()) throw Failure(EX_USAGE, "--recipient is required, or --reply");
        if (reply->empty())
            return print_result(UsageAdmin(invocation.admin()).explain(given), invocation.json, print_explanation);
        const maillog::ReplyTable table =
            read_config(invocation.config_file).feedback.value_or(FeedbackSettings()).replies;
        print_result(explain_reply(table, {*reply, given.sender}), invocation.json, print_reply_explanation);
    };
    run_with_parameters(command, message_parameters(), run, usual_message());
    CLI::Option* of_reply =
        add_checked(command, "--reply", "TEXT", "In place of a message: a receiver's reply, from its code on",
                    [reply](const std::string& text) { *reply = text; });
    command.get_option("--recipient")->required(false);
    for (const char* name : {"--recipient", "--user", "--size", "--client", "--listener", "--header", "--local"})
        of_reply->excludes(name);
}

}  // namespace

void add_usage_commands(CLI::App& program, Invocation& invocation) {
    const auto admin = [&invocation] { return UsageAdmin(invocation.admin()); };
    const bool& json = invocation.json;
    run_with_parameters(add_command(program, "usage", "Show what a key has used, and when it has room", invocation),
                        key_parameters(), [admin, &json](const KeyRequest& given) {
                            const auto print_page = [&](const std::vector<Usage>& page) {
                                print_result(page, json, print_usage);
                            };
                            for (const std::string& warning : admin().usage(given.key, print_page))
                                print_warning(warning);
                        });
    run_with_parameters(add_command(program, "top", "List the keys that are nearest their limits", invocation),
                        top_parameters(10'000),
                        [admin, &json](const TopRequest& given) { print_result(admin().top(given), json, print_top); });
    run_with_parameters(
        add_command(program, "providers", "Show what each provider has answered, its pace and its backlog", invocation),
        provider_parameters(), [&invocation, &json](const ProvidersRequest& given) {
            print_result(ProviderAdmin(invocation.admin()).providers(given), json, print_providers);
        });
    add_explain_command(program, invocation);
}

}  // namespace mailweir
