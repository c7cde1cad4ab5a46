// What the parts of the command line's grammar share.
#pragma once

#include <string>

#include <CLI/CLI.hpp>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"

namespace mailweir {

struct CommonOptions {
    std::string config = "/etc/mailweir/mailweir.toml";
    bool json = false;
};

inline CLI::App* add_report(CLI::App& parent, const std::string& name, const std::string& summary,
                            CommonOptions& options) {
    CLI::App* command = parent.add_subcommand(name, summary);
    command->add_flag("--json", options.json, "Print one JSON object a line");
    return command;
}

// `store` may throw BadValue. An empty value, as from a script's unset variable, must not come to mean anything.
inline CLI::Option* add_checked(CLI::App& command, const std::string& name, const std::string& type,
                                const std::string& help, const std::function<void(const std::string&)>& store) {
    const auto checked = [name, store](const std::string& text) {
        try {
            if (trim(text).empty()) throw BadValue("it is empty");
            store(text);
        } catch (const BadValue& error) {
            throw CLI::ValidationError(name, error.what());
        }
    };
    return command.add_option_function<std::string>(name, checked, help)->type_name(type);
}

void add_key_commands(CLI::App& program, CommonOptions& options);

}  // namespace mailweir
