#include "cli/command_list.hpp"

#include <fmt/format.h>

#include "common/base/json.hpp"

namespace mailweir {
namespace {

Json described_command(const CLI::App& command, const std::string& name) {
    Json options = Json::array();
    for (const CLI::Option* option : command.get_options()) {
        if (option == command.get_help_ptr()) continue;
        // A check adds its own words after a colon.
        const std::string value = option->get_type_name().substr(0, option->get_type_name().find(":{"));
        options.push_back({{"name", option->get_name(false, true)},
                           {"value", option->nonpositional() && option->get_expected() > 0 ? value : ""},
                           {"default", option->get_default_str()},
                           {"required", option->get_required()},
                           {"help", option->get_description()}});
    }
    return {{"name", name}, {"help", command.get_description()}, {"options", options}};
}

}  // namespace

void print_command_list(const CLI::App& program) {
    Json commands = Json::array({described_command(program, "")});
    for (const CLI::App* command : program.get_subcommands({})) {
        const std::vector<const CLI::App*> inner = command->get_subcommands({});
        if (inner.empty()) commands.push_back(described_command(*command, command->get_name()));
        for (const CLI::App* one : inner)
            if (!one->get_group().empty())  // --help hides the others too
                commands.push_back(described_command(*one, command->get_name() + ' ' + one->get_name()));
    }
    fmt::print("{}\n", commands.dump());
}

}  // namespace mailweir
