#include <algorithm>
#include <set>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/text.hpp"
#include "mta/base/milter_probe.hpp"
#include "mta/base/same_port.hpp"
#include "mta/doctor/doctor.hpp"
#include "mta/sendmail/sendmail_cf.hpp"

namespace mailweir {
namespace {

using Daemons = std::vector<SendmailDaemon>;

constexpr const char* see_setup =
    "put the lines from `mailweir setup sendmail` into sendmail.mc, and run sendmailconfig";

// A release adds three headers, which take less than this.
constexpr std::uint64_t header_room = 2000;

void examine_ways_in(const SendmailCf& cf, const Daemons& entrances, const Config& config, Findings& findings) {
    const auto is_ours = [&](const std::string& name) { return cf.is_mailweir(name, config); };
    findings.check("bypass", "Every way into Sendmail asks mailweir");
    for (const SendmailDaemon& daemon : entrances)
        if (std::ranges::none_of(daemon.filters, is_ours))
            findings.problem(fmt::format("The daemon {} bypasses mailweir: none of its filters is at {}", daemon.name,
                                         config.listener.socket.text()),
                             see_setup);

    findings.check("order", "No filter comes after mailweir");
    std::set<std::string> earlier;
    for (const SendmailDaemon& daemon : entrances) {
        const auto ours = std::ranges::find_if(daemon.filters, is_ours);
        if (ours == daemon.filters.end()) continue;
        earlier.insert(daemon.filters.begin(), ours);
        if (!is_ours(daemon.filters.back()))
            findings.problem(fmt::format("The daemon {} runs {} after mailweir, and held mail would bypass it",
                                         daemon.name, daemon.filters.back()),
                             "name mailweir after every other filter in sendmail.mc, and run sendmailconfig");
    }

    findings.check("envelope", "No earlier filter may change the envelope");
    for (const std::string& name : earlier)
        if (const auto address = cf.filter_address(name)) check_earlier_milter(name, *address, findings);

    const std::vector<Identity>& identities = config.rules.identities;
    if (!identities.empty())
        findings.check("identity", "No outsider's mail comes in by a way that an [[identity]] trusts");
    for (const SendmailDaemon& daemon : entrances)
        if (!is_loopback(daemon.host) &&
            may_trust(identities, {.listener_name = daemon.name, .listener_port = daemon.port}))
            findings.problem(
                fmt::format("An [[identity]] trusts the daemon {}, which is open to outsiders", daemon.name),
                "name the client in its when, or have the daemon listen on loopback");

    if (config.rules.depend_on_local()) {
        findings.check("sendmail_command", "The sendmail command has a listener of its own");
        if (std::ranges::count(cf.daemons(), local_listener, &SendmailDaemon::name) == 0)
            findings.problem("The config tests `local`, but no mail is local without the daemon mailweir-local",
                             see_setup);
    }
}

void examine_way_back(const SendmailCf& cf, const SendmailDaemon& listener, Findings& findings) {
    const std::string lead = "The listener " + listener.name;
    findings.check("listener", lead + " runs no filters, and is on loopback");
    if (!listener.filters.empty()) findings.problem(lead + " runs filters on released mail", see_setup);
    if (!is_loopback(listener.host))
        findings.problem(lead + " is open to other hosts, which can send past mailweir", see_setup);

    findings.check("rulesets", "No ruleset can turn released mail away");
    std::vector<std::string> again;
    for (const SendmailRuleset* check : cf.checks_to_skip())
        if (!cf.is_skipped(*check, listener))
            again.push_back(fmt::format("{} ({})", check->declaration, cf.place(check->line)));
    if (!again.empty())
        findings.problem(
            fmt::format("Released mail is judged again, as from loopback and without its login, and may be "
                        "refused, discarded or quarantined by {}",
                        fmt::join(again, ", ")),
            see_setup);
}

void examine_privacy(const SendmailCf& cf, Findings& findings) {
    findings.check("privacy", "Released mail shows no more of its client than other mail");
    if (const auto received = cf.private_received(); received && !cf.shares_received())
        findings.problem(fmt::format("The Received header at {} hides the client, but released mail does not get the "
                                     "same one, and may show it",
                                     cf.place(received->number)),
                         fmt::format("{}; they must come after the definition of confRECEIVED_HEADER", see_setup));
}

void examine_session_macros(const SendmailCf& cf, Findings& findings) {
    findings.check("session", "No route and no header depends on the client's session");
    const char* exempt = "or keep such mail from being held, with `exempt` in your quarantine rules";
    for (const SendmailRuleset* ruleset : cf.routing())
        for (const CfLine& rule : ruleset->rules)
            if (const std::string macro = cf.session_macro_in(rule.text); !macro.empty())
                findings.warning(fmt::format("The ruleset {} uses {} at {}, which a hold does not keep, so released "
                                             "mail may be routed or rewritten differently",
                                             ruleset->declaration, macro, cf.place(rule.number)),
                                 fmt::format("decide by the sender or the recipient, {}", exempt));
    for (const CfLine& header : cf.added_headers())
        if (const std::string macro = cf.session_macro_in(header.text); !macro.empty())
            findings.warning(fmt::format("The header at {} uses {}, which a hold does not keep, so released mail lacks "
                                         "it or has another value",
                                         cf.place(header.number), macro),
                             fmt::format("have a filter before mailweir add the header, {}", exempt));
}

// These go with a message into the queue: b and h choose the address and name to send from, c and C how to canonify.
std::string lasting_modifiers(const SendmailDaemon& daemon) {
    std::string found;
    for (const char modifier : {'b', 'h', 'c', 'C'})
        if (daemon.modifiers.find(modifier) != std::string::npos) found += modifier;
    return found;
}

void compare_daemons(const SendmailCf& cf, const Daemons& entrances, const SendmailDaemon& listener,
                     Findings& findings) {
    findings.check("daemon", "No daemon treats its mail differently from the listener " + listener.name);
    for (const SendmailDaemon& daemon : entrances) {
        const std::string lead = fmt::format("The daemon {} at {}", daemon.name, cf.place(daemon.line));
        if (daemon.delivery_mode != listener.delivery_mode)
            findings.warning(lead + " has another DeliveryMode than the one that released mail gets",
                             "set the mode for all daemons, with confDELIVERY_MODE");
        // On the listener, b and h would mean loopback.
        if (const std::string modifiers = lasting_modifiers(daemon);
            modifiers != lasting_modifiers(listener) || modifiers.find_first_of("bh") != std::string::npos)
            findings.warning(lead + " has modifiers among b, h, c and C that released mail does not get",
                             "set them for all mail, with CLIENT_OPTIONS or FEATURE(`nocanonify')");
    }
}

// Whether check_eom, which released mail skips, refuses all that is near the limit.
bool leaves_room(const SendmailCf& cf, std::uint64_t limit) {
    const SendmailRuleset* check = cf.ruleset("check_eom");
    return check != nullptr && std::ranges::any_of(check->rules, [&](const CfLine& rule) {
               constexpr std::string_view lead = "$(arith l $@ ";
               const std::size_t at = rule.text.find(lead);
               if (at == std::string::npos) return false;
               const auto lower =
                   parse_number(split(std::string_view(rule.text).substr(at + lead.size()), ' ').front());
               return lower && *lower + header_room <= limit;
           });
}

void examine_limits(const SendmailCf& cf, Findings& findings) {
    const auto number = [&](std::string_view name) { return parse_number(cf.option(name).value_or(CfLine()).text); };
    const auto warn = [&](std::string_view name, std::string_view effect, std::string mend) {
        const CfLine line = cf.option(name).value_or(CfLine());
        findings.warning(fmt::format("With {}={} at {}, {}", name, line.text, cf.place(line.number), effect),
                         std::move(mend));
    };
    constexpr std::uint64_t usual_hops = 25;
    constexpr std::uint64_t usual_headers = 32768;
    const std::uint64_t hops = number("MaxHopCount").value_or(usual_hops);
    const std::uint64_t headers = number("MaxHeadersLength").value_or(usual_headers);

    findings.check("limits",
                   fmt::format("The headers of a release matter only to mail that is at the limit of {} hops{}", hops,
                               headers > 0 ? fmt::format(" or {} bytes of headers", headers) : ""));
    if (const std::uint64_t size = number("MaxMessageSize").value_or(0); size > 0 && !leaves_room(cf, size))
        warn("MaxMessageSize", "held mail that is just under the limit is refused at its release, which adds headers",
             fmt::format("set confMAX_MESSAGE_SIZE to {}, and refuse mail over {} bytes in check_eom, as sendmail.md "
                         "shows",
                         size + header_room, size));
    if (hops < usual_hops)
        warn("MaxHopCount", "held mail that is at the limit is returned, as a release adds a hop",
             fmt::format("set confMAX_HOP to {} or more", usual_hops));
    if (headers > 0 && headers < usual_headers)
        warn("MaxHeadersLength", "held mail that is just under the limit is refused at its release, which adds headers",
             fmt::format("set confMAX_HEADERS_LENGTH to {} or more", usual_headers));
    if (number("DeliverByMin").value_or(0) > 0)
        warn("DeliverByMin", "clients may set a deadline, which held mail loses",
             "set confDELIVER_BY_MIN to -1, so that none is promised");
}

// Sendmail drops a repeated recipient only within one message.
void examine_aliases(const SendmailCf& cf, const Config& config, Findings& findings) {
    const std::optional<CfLine> aliases = cf.option("AliasFile");
    if (!aliases || aliases->text.empty()) return;
    findings.check("aliases", "No rule holds a message for only some of its recipients");
    for (const Rule& rule : config.rules.list)
        if (!rule.refuses() && !rule.dry_run && rule.depends_on_recipient())
            findings.warning(fmt::format("Rule {} may hold a message for only some recipients. Whoever is reached by "
                                         "both parts, through an alias ({}) or .forward, gets two copies",
                                         rule.name, cf.place(aliases->number)),
                             "if that matters, hold by login or sender, which holds whole messages");
}

}  // namespace

void examine_sendmail(const Path& cf_file, const Config& config, Findings& findings) {
    const SendmailCf cf(cf_file);
    Daemons entrances;
    Daemons listeners;
    for (const SendmailDaemon& daemon : cf.daemons())
        (daemon.is_way_back(config) ? listeners : entrances).push_back(daemon);

    examine_ways_in(cf, entrances, config, findings);
    for (const SendmailDaemon& listener : listeners) {
        examine_way_back(cf, listener, findings);
        compare_daemons(cf, entrances, listener, findings);
    }
    examine_privacy(cf, findings);
    examine_session_macros(cf, findings);
    examine_limits(cf, findings);
    examine_aliases(cf, config, findings);
}

}  // namespace mailweir
