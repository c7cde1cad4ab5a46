// The commands that run mailweir itself: milter, delayq and run.
#include "cli/commands/commands.hpp"
#include "daemon/serve.hpp"

namespace mailweir {

void add_daemon_commands(CLI::App& program, Invocation& invocation) {
    const auto add = [&](const std::string& name, const std::string& summary, Services services) {
        program.add_subcommand(name, summary)->callback([&invocation, services] {
            serve(invocation.config_file, services);
        });
    };
    add("milter", "Run the milter", {.milter = true});
    add("delayq", "Run the sidecar, which releases held mail", {.delayq = true});
    add("run", "Run both in one process", {.milter = true, .delayq = true});
}

}  // namespace mailweir
