#include <unistd.h>

#include <algorithm>

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "mta/base/log_access.hpp"
#include "mta/base/same_port.hpp"
#include "mta/sendmail/sendmail_cf.hpp"
#include "mta/setup/setup.hpp"

namespace mailweir {
namespace {

// Diversion 3 is LOCAL_RULE_0's. It is the last before Sendmail's checks, so these rules come first in each of them,
// wherever the site has put its own. Its ruleset is taken up again for any of the site's lines that follow.
std::string lines_to_skip_checks(const SendmailCf& cf, const Endpoint& relay) {
    const std::vector<const SendmailRuleset*> checks = cf.checks_to_skip();
    if (checks.empty()) return "";
    std::string lines =
        "dnl Released mail has passed these checks, and is not judged again. Keep the tabs.\nPUSHDIVERT(3)dnl\n";
    for (const SendmailRuleset* check : checks) {
        lines += fmt::format("S{}\n", printable(check->declaration));
        for (const std::string& rule : cf.skip_rules("mailweir", relay.is_ipv6())) lines += fmt::format("R{}\n", rule);
    }
    return lines + "SParseLocal=98\nPOPDIVERT`'dnl\n";
}

// Diversion 6 is LOCAL_CONFIG's.
std::string lines_for_received(const SendmailCf& cf) {
    if (!cf.private_received()) return "";
    return fmt::format(
        "dnl Released mail shows no more of its client than your Received header. Define that above these lines.\n"
        "PUSHDIVERT(6)dnl\nD{{mailweir_received}}{}\nPOPDIVERT`'dnl\n",
        cf.received_for_mc());
}

}  // namespace

std::string setup_sendmail(const Path& config_file, const SetupOptions& options) {
    const Config config = read_config(config_file);
    const Path cf_file = options.mta_config.empty() ? Path(default_sendmail_cf) : Path(options.mta_config);
    std::optional<SendmailCf> cf;
    if (!options.mta_config.empty() || std::filesystem::exists(cf_file)) cf.emplace(cf_file);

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
    std::string lines;
    if (!wanted.empty())
        lines = fmt::format("dnl First set these in {}, and restart mailweir:\n{}", printable(config_file.native()),
                            wanted);

    const LogAccess access = ::geteuid() == 0 ? log_access_for(config) : LogAccess();
    for (const Command& command : access.commands)
        lines += fmt::format("dnl For [feedback], run: {}\n", printable(shell_words(command)));
    if (!access.advice.empty()) lines += fmt::format("dnl For [feedback], {}\n", printable(access.advice));

    lines += "dnl For sendmail.mc, after every other filter and before the MAILER lines:\n";
    lines += fmt::format("INPUT_MAIL_FILTER(`mailweir', `S={}, {}T=S:1m;R:1m;E:5m')dnl\n", socket.sendmail_text(),
                         options.on_failure == "accept" ? "" : "F=T, ");
    if (is_loopback(relay.host))
        lines += fmt::format("DAEMON_OPTIONS(`Name=mailweir, {}Addr={}, Port={}, InputMailFilters=')dnl\n",
                             relay.is_ipv6() ? "Family=inet6, " : "", relay.host, relay.port);
    lines += "dnl If the file had no DAEMON_OPTIONS, add DAEMON_OPTIONS(`Name=MTA') too, or port 25 is closed.\n";
    if (config.rules.depend_on_local())
        lines +=
            "dnl For your rules on the sendmail command, give it a listener:\n"
            "DAEMON_OPTIONS(`Name=mailweir-local, Addr=127.0.0.1, Port=10027')dnl\n"
            "dnl and in submit.mc, before FEATURE(`msp'): define(`RELAY_MAILER_ARGS', `TCP $h 10027')\n";

    if (!cf)
        return lines +
               fmt::format("dnl There is no {}. Your site may need more lines: name its file with --mta-config.\n",
                           default_sendmail_cf);
    if (is_loopback(relay.host)) lines += lines_to_skip_checks(*cf, relay);
    return lines + lines_for_received(*cf);
}

}  // namespace mailweir
