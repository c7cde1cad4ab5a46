// Helpers for declaring a command and its options to CLI11, and the state that all commands share.
#pragma once

#include <functional>
#include <memory>
#include <string>

#include <CLI/CLI.hpp>

#include "admin/admin.hpp"
#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "config/config.hpp"

namespace mailweir {

// One run of the program. It outlives the commands, so their callbacks may refer to it.
struct Invocation {
    std::string config_file = "/etc/mailweir/mailweir.toml";
    bool json = false;
    int exit_code = EX_OK;  // A command sets this if its result, though no error, decides the exit code.

    // Reads only state_dir from the config, so that commands work while the rest of the file is being edited.
    [[nodiscard]] Admin admin() const { return {read_state_dir(config_file), actor_of_this_process()}; }
};

// Adds a command that takes --json.
inline CLI::App& add_command(CLI::App& parent, const std::string& name, const std::string& summary,
                             Invocation& invocation) {
    CLI::App& command = *parent.add_subcommand(name, summary);
    command.add_flag("--json", invocation.json, "Print one JSON object a line");
    return command;
}

// Has the command call `run` with its arguments once they are parsed. Returns those arguments, for the options to be
// bound to. They start as `defaults`, and live as long as the command.
template <class Arguments, class Run>
Arguments& run_with(CLI::App& command, Arguments defaults, Run run) {
    const auto arguments = std::make_shared<Arguments>(std::move(defaults));
    command.callback([arguments, run] { run(*arguments); });
    return *arguments;
}

// Adds the argument as an option. What is given for it is checked, and passed to `store`, which may throw BadValue.
CLI::Option* add_argument(CLI::App& command, const Argument& argument,
                          const std::function<void(const ArgumentValues&)>& store);

// The same for an option of the command line alone, which takes one text.
inline CLI::Option* add_checked(CLI::App& command, const std::string& spelling, const std::string& placeholder,
                                const std::string& help, const std::function<void(const std::string&)>& store) {
    return add_argument(command, {.placeholder = placeholder, .help = help, .spelling = spelling},
                        [store](const ArgumentValues& values) { store(values.front()); });
}

// Adds an option for each parameter, which fills in the request.
template <class List, class Request>
void add_parameters(CLI::App& command, const List& parameters, Request& request) {
    for (const Parameter<Request>& parameter : parameters)
        add_argument(command, parameter.argument,
                     [&request, set = parameter.set](const ArgumentValues& values) { set(request, values); });
}

// Has the command take these parameters, and then call `run` with the request, which starts as `defaults`. Returns the
// request, for further options to be bound to.
template <class Request, class Run>
Request& run_with_parameters(CLI::App& command, const Parameters<Request>& parameters, Run run, Request defaults = {}) {
    Request& request = run_with(command, std::move(defaults), std::move(run));
    add_parameters(command, parameters, request);
    return request;
}

}  // namespace mailweir
