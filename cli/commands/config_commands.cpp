// The commands on the config file: check and reload.
#include "admin/site/site_admin.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output.hpp"
#include "cli/text/config_text.hpp"

namespace mailweir {

void add_config_commands(CLI::App& program, Invocation& invocation) {
    CLI::App& check =
        add_command(program, "check", "Validate the config, and print each rule in plain words", invocation);
    check.callback([&] {
        const CheckResult result = SiteAdmin::check(invocation.config_file);
        print_result(result.rules, invocation.json,
                     [&](const auto&) { print_check_result(result, invocation.config_file); });
    });

    CLI::App& reload =
        add_command(program, "reload", "Apply the config and its lists to the running processes", invocation);
    reload.callback([&] {
        print_result(SiteAdmin::reload(invocation.config_file, actor_of_this_process()), invocation.json,
                     print_reload_result);
    });
}

}  // namespace mailweir
