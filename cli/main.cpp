// The mailweir program. It parses the command line, runs the one command that it names, and turns an error into a
// message on standard error and an exit code from sysexits.h.

#include <iostream>
#include <span>

#include <fmt/format.h>

#include "cli/command_list.hpp"
#include "cli/commands/commands.hpp"

namespace mailweir {
namespace {

// The order here is that of --help.
void add_commands(CLI::App& program, Invocation& invocation) {
    add_daemon_commands(program, invocation);
    add_config_commands(program, invocation);
    add_status_command(program, invocation);
    add_queue_commands(program, invocation);
    add_usage_commands(program, invocation);
    add_directive_commands(program, invocation);
    add_record_commands(program, invocation);
    add_credential_commands(program, invocation);
    add_source_commands(program, invocation);
    add_replay_command(program, invocation);
    add_learn_command(program, invocation);
    add_mta_commands(program, invocation);
}

int run_command(int count, char** arguments) {
    // CLI11 would read "[]", which is how jq prints no IDs, as if nothing had been given. That could select more mail.
    for (const std::string_view argument : std::span(arguments, static_cast<std::size_t>(count)))
        if (argument.starts_with('[') && argument.ends_with(']') &&
            argument.find_first_not_of("[,]") == std::string_view::npos)
            throw Failure(EX_USAGE, in_quotes(argument) + " is an empty list");
    Invocation invocation;
    CLI::App program("mailweir limits the rate of mail, and lets the excess out at the allowed pace.", "mailweir");
    program.require_subcommand(1)->fallthrough();
    program.set_version_flag("--version", "mailweir " MAILWEIR_VERSION);
    program.add_option("-c,--config", invocation.config_file, "The config file")
        ->type_name("FILE")
        ->capture_default_str();
    add_commands(program, invocation);
    if (count == 2 && std::string_view(arguments[1]) == "--list-commands") {
        print_command_list(program);
        return EX_OK;
    }
    try {
        program.parse(count, arguments);
    } catch (const CLI::Success& help) {
        return program.exit(help);
    } catch (const CLI::ParseError& error) {
        const std::vector<std::string> unknown = program.remaining(true);
        throw Failure(EX_USAGE,
                      fmt::format("{} (see --help)",
                                  unknown.empty() ? error.what() : "unknown argument " + in_quotes(unknown.front())));
    }
    if (std::fflush(stdout) != 0) throw_errno("write", "the output");
    return invocation.exit_code;
}

int exit_code_for(const std::exception& error) {
    if (const auto* failure = dynamic_cast<const Failure*>(&error)) return failure->exit_code();
    if (const auto* system = dynamic_cast<const std::system_error*>(&error))
        return system->code() == std::errc::permission_denied ? EX_NOPERM : EX_IOERR;
    return EX_SOFTWARE;
}

}  // namespace
}  // namespace mailweir

int main(int count, char** arguments) {
    try {
        return mailweir::run_command(count, arguments);
    } catch (const std::exception& error) {
        std::ignore = std::fflush(stdout);  // so that in a pipe, too, the error comes last
        std::cerr << "mailweir: " << mailweir::printable(error.what()) << '\n';
        return mailweir::exit_code_for(error);
    }
}
