// The status command, whose exit code tells the health of the system.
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

}  // namespace

void add_status_command(CLI::App& program, Invocation& invocation) {
    CLI::App& command =
        add_command(program, "status", "Show whether the processes, the store and the relays are up", invocation);
    bool& nagios = run_with(command, false, [&](bool as_plugin) {
        invocation.exit_code = as_plugin ? run_nagios_status(invocation) : run_status(invocation);
    });
    command.add_flag("--nagios", nagios, "Print and exit as a monitoring plugin does")->excludes("--json");
}

}  // namespace mailweir
