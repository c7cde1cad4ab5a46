// The commands that change keys: reset, freeze, thaw, approve, forget, frozen and override. A key may hold whatever a
// sender wrote, so control characters in it are escaped.
#include <fmt/ranges.h>

#include "admin/keys/correspondent_admin.hpp"
#include "admin/keys/directive_admin.hpp"
#include "admin/keys/usage_admin.hpp"
#include "admin/queue/queue_admin.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output.hpp"
#include "cli/terminal.hpp"

namespace mailweir {
namespace {

std::string override_limits_in_words(const Directive& directive) {
    if (directive.limits.lifts_all() && directive.limits.others().empty()) return "any amount";
    std::vector<std::string> limits;
    for (const auto& [id, amount] : directive.limits.all())
        limits.push_back(amount == unlimited ? "any " + id.name() : id.in_words(amount));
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

std::string approval_in_words(const KeyChange& change) {
    const std::string key = printable(change.directive.counter.key);
    if (!change.frozen_by.empty())
        return fmt::format("{} is approved, but stays frozen as part of {}.", key, printable(change.frozen_by));
    return fmt::format("{} is approved{}: its waiting mail is free of its own limits, and its counters are cleared.",
                       key, change.was_in_force ? " and thawed" : "");
}

std::string change_in_words(const KeyChange& change) {
    const Directive& directive = change.directive;
    const std::string key = printable(directive.counter.key);
    if (directive.kind == Directive::Kind::reset) return reset_in_words(change);
    if (directive.kind == Directive::Kind::approval) return approval_in_words(change);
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

std::vector<FrozenKey> all_frozen_keys(const DirectiveAdmin& admin) {
    std::vector<FrozenKey> all;
    FrozenKeyPage page;
    do {
        page = admin.page_of_frozen_keys(page.next);
        std::ranges::move(page.keys, std::back_inserter(all));
    } while (!page.next.empty());
    return all;
}

void print_frozen_keys(const std::vector<FrozenKey>& freezes) {
    if (freezes.empty()) fmt::print("No key is frozen.\n");
    for (const auto& [freeze, held] : freezes) {
        const auto& [rule, key] = freeze.counter;
        fmt::print("{} is frozen since {}, by {}{}.{}\n", printable(key), rfc3339(freeze.since()),
                   rule.empty() ? "an operator" : "rule " + rule,
                   freeze.scope.is_whole_site()
                       ? ""
                       : fmt::format(" of {}, and not for other logins", fmt::join(freeze.scope.domains, ", ")),
                   held ? fmt::format(" It has {}.", counted(*held, "held message")) : "");
    }
}

void print_overrides(const std::vector<Directive>& overrides) {
    if (overrides.empty()) fmt::print("No override is set at run time.\n");
    for (const Directive& directive : overrides) fmt::print("{}\n", override_in_words(directive));
}

// Has the command take the parameters, pass its request to `change`, and print what has changed.
template <class Request, class Change>
Request& run_change(CLI::App& command, const Invocation& invocation, const Parameters<Request>& parameters,
                    Change change) {
    return run_with_parameters(command, parameters, [&invocation, change](const Request& given) {
        print_result(std::invoke(change, DirectiveAdmin(invocation.admin()), given), invocation.json,
                     print_key_changes);
    });
}

void add_approve_command(CLI::App& program, Invocation& invocation) {
    struct Arguments {
        ApprovalRequest request;
        bool yes = false;
    };
    CLI::App& command =
        add_command(program, "approve", "Let a key's waiting mail go as genuine, and thaw the key", invocation);
    Arguments& arguments = run_with(command, Arguments(), [&](Arguments given) {
        if (!given.yes) {
            const QueuePreview preview =
                QueueAdmin(invocation.admin())
                    .preview_action({.action = QueueAction::release, .selection = {.key = given.request.key}},
                                    ignore_pages);
            confirm(fmt::format("approve {}, with {} for {}", printable(given.request.key),
                                counted(preview.totals.messages, "message"),
                                counted(preview.totals.recipients, "recipient")),
                    {});
            given.request.within = preview.count;
            given.request.as_of = preview.as_of;
        }
        print_result(DirectiveAdmin(invocation.admin()).approve(given.request), invocation.json, print_key_changes);
    });
    add_parameters(command, approval_parameters(), arguments.request);
    command.add_flag("-y,--yes", arguments.yes, "Do not ask first");
}

void add_override_commands(CLI::App& program, Invocation& invocation) {
    CLI::App& parent =
        *program.add_subcommand("override", "Change keys' limits at run time, on all nodes")->require_subcommand(1);
    run_change(add_command(parent, "set", "Give a key other limits under a rule", invocation), invocation,
               override_parameters(true), &DirectiveAdmin::set_override);
    run_change(add_command(parent, "unset", "End an override", invocation), invocation, override_parameters(false),
               [](const DirectiveAdmin& admin, const OverrideRequest& given) {
                   return admin.unset_override(given.rule, given.key);
               });
    add_command(parent, "list", "List the overrides that were set at run time", invocation).callback([&] {
        print_result(DirectiveAdmin(invocation.admin()).overrides(), invocation.json, print_overrides);
    });
}

}  // namespace

void add_directive_commands(CLI::App& program, Invocation& invocation) {
    CLI::App& reset = add_command(program, "reset", "Clear the counters of a key, of a rule, or all", invocation);
    ResetRequest& reset_request = run_change(reset, invocation, reset_parameters(false), &DirectiveAdmin::reset);
    reset.add_flag("--all", reset_request.all, "All keys")->excludes("KEY");

    run_change(add_command(program, "freeze", "Keep all of a key's mail, held and new, until it is thawed", invocation),
               invocation, key_parameters(),
               [](const DirectiveAdmin& admin, const KeyRequest& given) { return admin.freeze(given.key); });

    CLI::App& thaw = add_command(program, "thaw", "Let a frozen key's mail go on at its pace", invocation);
    ThawRequest& thaw_request = run_change(thaw, invocation, thaw_parameters(), &DirectiveAdmin::thaw);
    add_checked(thaw, "--since", "DURATION", "How long ago the incident began, such as 3d",
                [&thaw_request](const std::string& text) { thaw_request.since = parse_duration(text); })
        ->needs("--reset");

    add_approve_command(program, invocation);
    run_with_parameters(add_command(program, "forget", "Make strangers of a key's known correspondents", invocation),
                        forget_parameters(), [&](const ForgetRequest& given) {
                            print_result(CorrespondentAdmin(invocation.admin()).forget(given), invocation.json,
                                         print_forgotten);
                        });
    add_command(program, "frozen", "List the frozen keys", invocation).callback([&] {
        print_result(all_frozen_keys(DirectiveAdmin(invocation.admin())), invocation.json, print_frozen_keys);
    });
    add_override_commands(program, invocation);
}

}  // namespace mailweir
