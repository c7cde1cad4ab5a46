// The commands on keys and their limits: usage, top, providers, explain, reset, freeze, thaw, forget, frozen and
// override.
#include "admin/json/key_json.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output.hpp"
#include "cli/terminal.hpp"
#include "cli/text/key_text.hpp"

namespace mailweir {
namespace {

LimitSet limits_given(const std::vector<std::string>& settings) {
    try {
        return parse_limits(settings);
    } catch (const BadValue& error) {
        throw Failure(EX_USAGE, error.what());
    }
}

CLI::Option* add_key(CLI::App& command, std::string& key) {
    return add_checked(command, "KEY", "", "Such as user:alice@example.org, user:@example.org or client:192.0.2.0/24",
                       [&key](const std::string& text) { key = text; })
        ->required();
}

void add_usage(CLI::App& program, Invocation& invocation) {
    CLI::App& command = add_command(program, "usage", "Show what a key has used, and when it has room", invocation);
    std::string& key = run_with(command, std::string(), [&](const std::string& given) {
        const auto print_page = [&](const std::vector<Usage>& page) {
            print_result(page, invocation.json, print_usage);
        };
        for (const std::string& warning : invocation.admin().usage(given, print_page)) print_warning(warning);
    });
    add_key(command, key);
}

void add_top(CLI::App& program, Invocation& invocation) {
    CLI::App& command = add_command(program, "top", "List the keys that are nearest their limits", invocation);
    TopRequest& request = run_with(command, TopRequest(), [&](const TopRequest& given) {
        print_result(invocation.admin().top(given), invocation.json, print_top);
    });
    command.add_option("-n,--lines", request.keys, "How many")
        ->check(CLI::Range(1, 10000))
        ->type_name("NUMBER")
        ->capture_default_str();
    command.add_option("--rule", request.rule, "Only under this rule")->type_name("NAME");
}

void add_providers(CLI::App& program, Invocation& invocation) {
    CLI::App& command =
        add_command(program, "providers", "Show what each provider has answered, its pace and its backlog", invocation);
    std::size_t& most = run_with(command, std::size_t{50}, [&](std::size_t given) {
        print_key_result(invocation.admin().providers(given), invocation.json, print_providers);
    });
    command.add_option("-n,--lines", most, "How many")
        ->check(CLI::Range(1, 1000))
        ->type_name("NUMBER")
        ->capture_default_str();
}

void add_explain(CLI::App& program, Invocation& invocation) {
    CLI::App& command = add_command(program, "explain",
                                    "Tell which rules match a message, and what would happen to it now", invocation);
    Message& message = run_with(command, Message{.size = 1024}, [&](const Message& given) {
        print_key_result(invocation.admin().explain(given), invocation.json, print_explanation);
    });
    command.add_option("--sender", message.sender, "The envelope's sender; by default <>")->type_name("ADDRESS");
    command.add_option("--recipient", message.recipients, "One or more")->type_name("ADDRESS")->required();
    command.add_option("--user", message.user, "The SASL login")->type_name("LOGIN");
    add_arguments(command, message_arguments(),
                  [&](std::string_view name, const std::string& text) { set_in_message(message, name, text); });
    command.add_flag("--local", message.local, "It comes from the sendmail command");
}

void add_freeze(CLI::App& program, Invocation& invocation) {
    CLI::App& command =
        add_command(program, "freeze", "Keep all of a key's mail, held and new, until it is thawed", invocation);
    std::string& key = run_with(command, std::string(), [&](const std::string& given) {
        print_key_result(invocation.admin().freeze(given), invocation.json, print_key_changes);
    });
    add_key(command, key);
}

CLI::Option* add_since(CLI::App& command, const std::string& help, std::optional<Duration>& since) {
    return add_checked(command, "--since", "DURATION", help,
                       [&since](const std::string& text) { since = parse_duration(text); });
}

void add_thaw(CLI::App& program, Invocation& invocation) {
    CLI::App& command = add_command(program, "thaw", "Let a frozen key's mail go on at its pace", invocation);
    ThawRequest& request = run_with(command, ThawRequest(), [&](const ThawRequest& given) {
        print_key_result(invocation.admin().thaw(given), invocation.json, print_key_changes);
    });
    add_key(command, request.key);
    command.add_flag("--reset", request.reset, "Also clear its counters, and forget whom the incident has made known");
    add_since(command, "How long ago the incident began, such as 3d", request.since)->needs("--reset");
}

void add_forget(CLI::App& program, Invocation& invocation) {
    CLI::App& command = add_command(program, "forget", "Make strangers of a key's known correspondents", invocation);
    ForgetRequest& request = run_with(command, ForgetRequest(), [&](const ForgetRequest& given) {
        print_key_result(invocation.admin().forget(given), invocation.json, print_forgotten);
    });
    add_key(command, request.key);
    add_since(command, "Only those who became known within this time, such as 3d", request.since);
}

void add_reset(CLI::App& program, Invocation& invocation) {
    CLI::App& command = add_command(program, "reset", "Clear the counters of a key, of a rule, or all", invocation);
    ResetRequest& request = run_with(command, ResetRequest(), [&](const ResetRequest& given) {
        print_key_result(invocation.admin().reset(given), invocation.json, print_key_changes);
    });
    add_key(command, request.key)->required(false);
    add_checked(command, "--rule", "NAME", "Only under this rule; without a KEY, all its counters",
                [&](const std::string& text) { request.rule = text; });
    command.add_flag("--all", request.all, "All keys")->excludes("KEY");
}

void add_rule_and_key(CLI::App& command, OverrideRequest& request) {
    add_checked(command, "RULE", "", "The rule's name", [&](const std::string& text) {
        request.rule = text;
    })->required();
    add_key(command, request.key);
}

void add_override_set(CLI::App& parent, Invocation& invocation) {
    CLI::App& command = add_command(parent, "set", "Give a key other limits under a rule", invocation);
    OverrideRequest& request = run_with(command, OverrideRequest(), [&](const OverrideRequest& given) {
        print_key_result(invocation.admin().set_override(given), invocation.json, print_key_changes);
    });
    add_rule_and_key(command, request);
    command
        .add_option_function<std::vector<std::string>>(
            "LIMIT", [&](const std::vector<std::string>& settings) { request.limits = limits_given(settings); },
            "Such as count=500, size=1G, distinct.network=5 or unlimited")
        ->type_name("")
        ->required();
    add_checked(command, "--for", "DURATION", "End it after this long, such as 1d",
                [&](const std::string& text) { request.duration = parse_lasting(text); });
}

void add_override_unset(CLI::App& parent, Invocation& invocation) {
    CLI::App& command = add_command(parent, "unset", "End an override", invocation);
    OverrideRequest& request = run_with(command, OverrideRequest(), [&](const OverrideRequest& given) {
        print_key_result(invocation.admin().unset_override(given.rule, given.key), invocation.json, print_key_changes);
    });
    add_rule_and_key(command, request);
}

void add_override_commands(CLI::App& program, Invocation& invocation) {
    CLI::App& parent =
        *program.add_subcommand("override", "Change keys' limits at run time, on all nodes")->require_subcommand(1);
    add_override_set(parent, invocation);
    add_override_unset(parent, invocation);
    add_command(parent, "list", "List the overrides that were set at run time", invocation).callback([&] {
        print_result(invocation.admin().overrides(), invocation.json, print_overrides);
    });
}

}  // namespace

void add_key_commands(CLI::App& program, Invocation& invocation) {
    add_usage(program, invocation);
    add_top(program, invocation);
    add_providers(program, invocation);
    add_explain(program, invocation);
    add_reset(program, invocation);
    add_freeze(program, invocation);
    add_thaw(program, invocation);
    add_forget(program, invocation);
    add_command(program, "frozen", "List the frozen keys", invocation).callback([&] {
        print_result(invocation.admin().frozen_keys(), invocation.json, print_frozen_keys);
    });
    add_override_commands(program, invocation);
}

}  // namespace mailweir
