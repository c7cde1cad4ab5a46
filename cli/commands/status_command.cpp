// The status command, whose exit code tells the health of the system, and the commands on nodes.
#include "admin/site/site_admin.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output.hpp"
#include "cli/text/status_text.hpp"

namespace mailweir {
namespace {

int run_status(const Invocation& invocation) {
    const SystemStatus status = SiteAdmin(invocation.admin()).status();
    print_result(status, invocation.json, print_status);
    if (status.diagnosis.health == Health::ok) return EX_OK;
    return status.diagnosis.health == Health::down ? EX_UNAVAILABLE : EX_TEMPFAIL;
}

// A Nagios plugin exits with 0, 1 or 2, which are the values of Health, or with 3 if it cannot tell.
int run_nagios_status(const Invocation& invocation) {
    constexpr int unknown = 3;
    try {
        const SystemStatus status = SiteAdmin(invocation.admin()).status();
        print_nagios_status(status);
        return static_cast<int>(status.diagnosis.health);
    } catch (const std::exception& error) {
        fmt::print("MAILWEIR UNKNOWN: {}\n", printable(error.what()));
        return unknown;
    }
}

void add_node_commands(CLI::App& program, Invocation& invocation) {
    CLI::App& parent = *program.add_subcommand("node", "See the nodes that share a Redis")->require_subcommand(1);
    add_command(parent, "list", "List the nodes, with their health", invocation).callback([&] {
        const std::vector<NodeHealth> nodes = SiteAdmin(invocation.admin()).quick_status().nodes;
        print_result(nodes, invocation.json, print_nodes);
        if (nodes.empty()) print_warning("there is only this node, since the counters are not in Redis");
    });
    CLI::App& forget = *parent.add_subcommand("forget", "Stop waiting for a node that is gone for good");
    std::string& name = run_with(forget, std::string(), [&](const std::string& given) {
        std::ranges::for_each(SiteAdmin(invocation.admin()).forget_node(given), print_warning);
        fmt::print("Forgot {}. Any mail that it still holds will leave if it is started again.\n", printable(given));
    });
    forget.add_option("NAME", name, "As status shows it")->required()->type_name("");
}

}  // namespace

void add_status_command(CLI::App& program, Invocation& invocation) {
    CLI::App& command =
        add_command(program, "status", "Show whether the processes, the store and the relays are up", invocation);
    bool& nagios = run_with(command, false, [&](bool as_plugin) {
        invocation.exit_code = as_plugin ? run_nagios_status(invocation) : run_status(invocation);
    });
    command.add_flag("--nagios", nagios, "Print and exit as a monitoring plugin does")->excludes("--json");
    add_node_commands(program, invocation);
}

}  // namespace mailweir
