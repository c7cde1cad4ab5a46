// The commands that run mailweir itself: milter, delayq, run and web.
#include <fmt/format.h>

#include "cli/commands/commands.hpp"
#include "daemon/serve.hpp"
#include "daemon/serve_web.hpp"
#include "web/openapi.hpp"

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

    CLI::App& web = *program.add_subcommand("web", "Run the API and the console");
    struct WebOptions {
        bool only_asks = false;
        bool only_describes = false;
    };
    WebOptions& options = run_with(web, WebOptions(), [&](const WebOptions& given) {
        if (given.only_asks)
            invocation.exit_code = read_config(invocation.config_file).web ? EX_OK : 1;
        else if (given.only_describes)
            fmt::print("{}\n", openapi_document().dump(1));
        else
            serve_web(invocation.config_file, MAILWEIR_VERSION);
    });
    web.add_flag("--is-configured", options.only_asks, "Only exit with 0 if [web] listen is set, and otherwise with 1");
    web.add_flag("--openapi", options.only_describes, "Only print the description of the API");
}

}  // namespace mailweir
