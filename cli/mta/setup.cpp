#include "cli/mta/setup.hpp"

#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

#include <fmt/format.h>

#include "cli/mta/postfix_plan.hpp"
#include "cli/mta/same_port.hpp"
#include "common/failure.hpp"
#include "common/text.hpp"
#include "delayq/relay_probe.hpp"
#include "delayq/spool/spool.hpp"

namespace mailweir {
namespace {

bool holds_mail(const StateDir& state) {
    if (!std::filesystem::exists(state.spool())) return false;
    const Spool spool(state.spool());
    return !std::filesystem::is_empty(spool.incoming()) || !std::filesystem::is_empty(spool.queue());
}

// It belongs to the user that runs mailweir, and hands Postfix's group on to the socket.
void make_socket_folder(const Postfix& postfix, const Config& config) {
    const Path folder = config.listener.socket.path.parent_path();
    struct stat state{};
    if (folder.empty() || std::filesystem::exists(folder) || ::stat(config.state.root().c_str(), &state) != 0) return;
    const passwd* owner = ::getpwnam(postfix.main("mail_owner").expanded.c_str());  // NOLINT(concurrency-mt-unsafe)
    make_directory(folder);
    if (owner == nullptr || ::chown(folder.c_str(), state.st_uid, owner->pw_gid) != 0 ||
        ::chmod(folder.c_str(), 02750) != 0)
        throw_errno("give Postfix access to", folder.native());
}

// Long commands get a line for each setting.
void print_command(const Command& command) {
    const std::string line = shell_words(command);
    if (line.size() <= 100) return fmt::print("{}\n", printable(line));
    std::string_view lead;
    for (const std::string& word : command) {
        fmt::print("{}{}", word.find('=') == std::string::npos ? lead : " \\\n    ", printable(shell_words({word})));
        lead = " ";
    }
    fmt::print("\n");
}

// All or nothing: a Postfix that is left half changed would pick that up at its next reload.
void apply_edits(const Postfix& postfix, const std::vector<Command>& edits) {
    const Path folder = postfix.main("config_directory").expanded;
    const std::array files{folder / "main.cf", folder / "master.cf"};
    const std::array before{read_file(files[0]), read_file(files[1])};
    try {
        for (const Command& edit : edits) output_of(postfix.command("postconf", edit));
    } catch (const Failure& failure) {
        for (std::size_t i = 0; i < files.size(); ++i) File(files.at(i), O_WRONLY | O_TRUNC).write(before.at(i));
        throw Failure(failure.exit_code(), fmt::format("{}; nothing was changed", failure.what()));
    }
}

}  // namespace

void setup_postfix(const Path& config_file, const SetupOptions& options) {
    const bool acts = options.apply || options.undo;
    if (acts && ::geteuid() != 0) throw Failure(EX_NOPERM, "only root can change Postfix: run this with sudo");
    const Config config = read_config(config_file);
    const Postfix postfix(options.mta_config);
    const PostfixPlan plan = options.undo ? plan_to_remove(postfix, config, holds_mail(config.state))
                                          : plan_to_add(postfix, config, options.on_failure);
    const bool is_running = acts && run_program(postfix.command("postfix", {"status"})).succeeded;
    if (options.apply) make_socket_folder(postfix, config);
    if (const std::string trouble = options.apply && is_running ? connection_trouble(config.listener.socket) : "";
        !trouble.empty() && !plan.edits.empty())
        throw Failure(EX_UNAVAILABLE,
                      fmt::format("the milter is not running, and Postfix would refuse all mail without it ({}); start "
                                  "it first: systemctl start mailweir-milter",
                                  trouble));

    for (const Command& edit : plan.edits) print_command(postfix.command("postconf", edit));
    if (acts) apply_edits(postfix, plan.edits);
    if (!plan.edits.empty() && (is_running || !acts)) {
        print_command(postfix.command("postfix", {"reload"}));
        if (acts) output_of(postfix.command("postfix", {"reload"}));
    }

    for (const std::string& note : plan.notes) fmt::print("# {}\n", printable(note));
    if (plan.edits.empty())
        fmt::print("# There is nothing to change.\n");
    else if (options.undo)
        fmt::print("# Postfix no longer asks mailweir.\n");
    else
        fmt::print("# {}\n", acts ? "Done. Check it with: mailweir doctor" : "To run these commands, add --apply.");
}

void setup_sendmail(const Path& config_file, const SetupOptions& options) {
    const Config config = read_config(config_file);
    Endpoint socket = config.listener.socket;
    Endpoint relay = config.queue.relays.front().address;
    std::string wanted;
    if (socket == ListenerSettings().socket) {
        socket = {.path = "/run/mailweir/milter"};
        wanted += fmt::format("dnl   [milter]\ndnl   socket = \"{}\"\n", socket.text());
    }
    if (relay.is_unix()) {
        relay = {.host = "127.0.0.1", .port = 10026};
        wanted += fmt::format("dnl   [[relay]]\ndnl   name = \"sendmail\"\ndnl   address = \"{}\"\n", relay.text());
    }
    if (!wanted.empty())
        fmt::print("dnl First set these in {}, and restart mailweir:\n{}", printable(config_file.native()), wanted);

    fmt::print("dnl For sendmail.mc, after every other filter and before the MAILER lines:\n");
    fmt::print("INPUT_MAIL_FILTER(`mailweir', `S={}, {}T=S:1m;R:1m;E:5m')dnl\n", socket.sendmail_text(),
               options.on_failure == "accept" ? "" : "F=T, ");
    if (is_loopback(relay.host))
        fmt::print("DAEMON_OPTIONS(`Name=mailweir, {}Addr={}, Port={}, InputMailFilters=')dnl\n",
                   relay.is_ipv6() ? "Family=inet6, " : "", relay.host, relay.port);
    fmt::print("dnl If the file had no DAEMON_OPTIONS, add DAEMON_OPTIONS(`Name=MTA') too, or port 25 is closed.\n");
    if (std::ranges::any_of(config.rules.list, &Rule::depends_on_local))
        fmt::print(
            "dnl For your rules on the sendmail command, give it a listener:\n"
            "DAEMON_OPTIONS(`Name=mailweir-local, Addr=127.0.0.1, Port=10027')dnl\n"
            "dnl and in submit.mc, before FEATURE(`msp'): define(`RELAY_MAILER_ARGS', `TCP $h 10027')\n");
}

}  // namespace mailweir
