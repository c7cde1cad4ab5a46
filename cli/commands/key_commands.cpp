// The grammar of the commands on keys and their limits.
#include "cli/key_commands.hpp"

#include <memory>

#include "cli/commands/options.hpp"
#include "common/mail/address.hpp"
#include "config/config.hpp"

namespace mailweir {
namespace {

using Kind = Directive::Kind;

KeyCommands keys(const CommonOptions& options) {
    return {read_state_dir(options.config), options.json};
}

CLI::Option* add_key(CLI::App& command, std::string& key) {
    return add_checked(command, "KEY", "", "Such as user:alice@example.org, or the bare value",
                       [&key](const std::string& text) { key = text; })
        ->required();
}

// The command's callback keeps what it returns alive.
template <class Values, class Run>
Values& run_with(CLI::App& command, Values start, Run run) {
    const auto values = std::make_shared<Values>(std::move(start));
    command.callback([values, run] { run(*values); });
    return *values;
}

Order& run_order(CLI::App& command, Kind kind, bool in_force, const CommonOptions& options) {
    return run_with(command, Order{{.kind = kind, .in_force = in_force}},
                    [&options](const Order& order) { keys(options).order(order); });
}

void add_looks(CLI::App& program, CommonOptions& options) {
    CLI::App& usage = *add_report(program, "usage", "Show what a key has used, and when it has room", options);
    add_key(usage, run_with(usage, std::string(), [&](const std::string& key) { keys(options).usage(key); }));

    CLI::App& top = *add_report(program, "top", "List the keys that are nearest their limits", options);
    AskTop& wanted =
        run_with(top, AskTop{.keys = 20}, [&](const AskTop& ask) { keys(options).top(ask.rule, ask.keys); });
    top.add_option("-n,--lines", wanted.keys, "How many")
        ->check(CLI::Range(1, 10000))
        ->type_name("NUMBER")
        ->capture_default_str();
    top.add_option("--rule", wanted.rule, "Only under this rule")->type_name("NAME");
}

void add_explain(CLI::App& program, CommonOptions& options) {
    CLI::App& command =
        *add_report(program, "explain", "Tell which rules match a message, and what would happen to it now", options);
    Message& message = run_with(command, Message{.size = 1024}, [&](Message typed) {
        typed.sender = mailbox_of(typed.sender);
        for (std::string& recipient : typed.recipients) recipient = mailbox_of(recipient);
        keys(options).explain(typed);
    });
    command.add_option("--sender", message.sender, "The envelope's sender; by default <>")->type_name("ADDRESS");
    command.add_option("--recipient", message.recipients, "One or more")->type_name("ADDRESS")->required();
    command.add_option("--user", message.user, "The SASL login")->type_name("LOGIN");
    add_checked(command, "--size", "SIZE", "By default 1k",
                [&](const std::string& text) { message.size = parse_size(text); });
    add_checked(command, "--client", "IP", "The client's address", [&](const std::string& text) {
        if (!Network::parse(text)) throw BadValue(in_quotes(text) + " is not an IP address");
        message.client = text;
    });
    add_checked(command, "--listener", "PORT", "The MTA's port, or its name",
                [&](const std::string& text) { message.listener_name = message.listener_port = text; });
    add_checked(command, "--header", "'NAME: VALUE'", "A header; may be repeated", [&](const std::string& text) {
        const auto colon = text.find(':');
        if (colon == std::string::npos) throw BadValue(in_quotes(text) + " has no colon");
        message.headers.emplace(lower_case(trim(text.substr(0, colon))), text.substr(colon + 1));
    })->trigger_on_parse();
    command.add_flag("--local", message.local, "It comes from the sendmail command");
}

void add_freezes(CLI::App& program, CommonOptions& options) {
    CLI::App& freeze =
        *add_report(program, "freeze", "Keep all of a key's mail, held and new, until it is thawed", options);
    add_key(freeze, run_order(freeze, Kind::freeze, true, options).directive.counter.key);
    CLI::App& thaw = *add_report(program, "thaw", "Let a frozen key's mail go on at its pace", options);
    add_key(thaw, run_order(thaw, Kind::freeze, false, options).directive.counter.key);
    add_report(program, "frozen", "List the frozen keys", options)->callback([&] { keys(options).list(Kind::freeze); });
}

void add_overrides(CLI::App& program, CommonOptions& options) {
    CLI::App& parent =
        *program.add_subcommand("override", "Change one key's limits at run time, on all nodes")->require_subcommand(1);
    const auto add_change = [&](CLI::App& command, bool in_force) -> Order& {
        Order& order = run_order(command, Kind::override, in_force, options);
        add_checked(command, "RULE", "", "The rule's name", [&order](const std::string& text) {
            order.directive.counter.rule = text;
        })->required();
        add_key(command, order.directive.counter.key);
        return order;
    };

    CLI::App& set = *add_report(parent, "set", "Give a key other limits under a rule", options);
    Order& order = add_change(set, true);
    set.add_option_function<std::vector<std::string>>(
           "LIMIT", [&](const std::vector<std::string>& settings) { order.directive.limits = parse_limits(settings); },
           "Such as count=500, size=1G or unlimited")
        ->type_name("")
        ->required();
    add_checked(set, "--for", "DURATION", "End it after this long, such as 1d", [&](const std::string& text) {
        if (order.lasting.emplace(parse_duration(text)) < std::chrono::seconds(1))
            throw BadValue("it must be at least 1s");
    });
    add_change(*add_report(parent, "unset", "End an override", options), false);
    add_report(parent, "list", "List the overrides that were set at run time", options)->callback([&] {
        keys(options).list(Kind::override);
    });
}

}  // namespace

void add_key_commands(CLI::App& program, CommonOptions& options) {
    add_looks(program, options);
    add_explain(program, options);
    CLI::App& reset = *add_report(program, "reset", "Clear a key's counters", options);
    add_key(reset, run_order(reset, Kind::reset, false, options).directive.counter.key);
    add_freezes(program, options);
    add_overrides(program, options);
}

}  // namespace mailweir
