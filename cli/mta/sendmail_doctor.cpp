#include <fmt/format.h>

#include "cli/mta/doctor.hpp"
#include "cli/mta/same_port.hpp"
#include "common/failure.hpp"
#include "common/text.hpp"

namespace mailweir {
namespace {

constexpr const char* see_setup =
    "put the lines from `mailweir setup sendmail` into sendmail.mc, and run sendmailconfig";

// Of "Name=MTA, Port=smtp". Sendmail tells them apart by their first letter.
using Equates = std::map<char, std::string>;

Equates equates_in(std::string_view text) {
    Equates equates;
    for (const std::string_view field : split(text, ','))
        if (const auto equals = field.find('='); equals != std::string_view::npos)
            equates[trim(field).front()] = trim(field.substr(equals + 1));
    return equates;
}

std::vector<std::string> filter_names(std::string_view list, char separator) {
    std::vector<std::string> names;
    for (const std::string_view name : split(list, separator))
        if (!trim(name).empty()) names.emplace_back(trim(name));
    return names;
}

struct SendmailDaemon {
    std::string name;
    std::string host;
    std::string port;
    std::vector<std::string> filters;
};

struct SendmailCf {
    std::map<std::string, Equates> filters;
    std::vector<SendmailDaemon> daemons;
};

SendmailCf read_sendmail_cf(const Path& file) {
    SendmailCf cf;
    std::vector<std::string> default_filters;
    std::vector<Equates> daemons;
    const std::string text = read_file(file);
    for (const std::string_view line : split(text, '\n')) {
        const std::string_view value = line.substr(line.find('=') + 1);
        if (line.starts_with('X')) cf.filters[std::string(trim(line.substr(1, line.find(',') - 1)))] = equates_in(line);
        if (line.starts_with("O InputMailFilters=")) default_filters = filter_names(value, ',');
        if (line.starts_with("O DaemonPortOptions=")) daemons.push_back(equates_in(value));
    }
    for (Equates& daemon : daemons)
        cf.daemons.push_back({daemon['N'], daemon['A'], daemon.contains('P') ? daemon['P'] : "smtp",
                              daemon.contains('I') ? filter_names(daemon['I'], ';') : default_filters});
    return cf;
}

bool names_socket(const Equates& filter, const Endpoint& ours) {
    try {
        const Endpoint theirs = Endpoint::parse(filter.contains('S') ? filter.at('S') : "", "/");
        if (!theirs.is_unix()) return is_same_port(ours, theirs.host, std::to_string(theirs.port));
        return ours.is_unix() && weakly_canonical(theirs.path) == weakly_canonical(ours.path);  // /var/run is /run
    } catch (const BadValue&) {
        return false;
    }
}

}  // namespace

void examine_sendmail(const Path& cf_file, const Config& config, Findings& findings) {
    const SendmailCf cf = read_sendmail_cf(cf_file);
    const auto is_ours = [&](const std::string& name) {
        return cf.filters.contains(name) && names_socket(cf.filters.at(name), config.listener.socket);
    };
    std::vector<SendmailDaemon> entrances;
    std::vector<SendmailDaemon> listeners;
    for (const SendmailDaemon& daemon : cf.daemons) {
        const auto leads_here = [&](const Relay& relay) {
            return is_same_port(relay.address, daemon.host, daemon.port);
        };
        (std::ranges::any_of(config.queue.relays, leads_here) ? listeners : entrances).push_back(daemon);
    }

    findings.check("bypass", "Every way into Sendmail asks mailweir");
    for (const SendmailDaemon& daemon : entrances)
        if (std::ranges::none_of(daemon.filters, is_ours))
            findings.problem(fmt::format("The daemon {} bypasses mailweir: none of its filters is at {}", daemon.name,
                                         config.listener.socket.text()),
                             see_setup);

    findings.check("order", "No filter comes after mailweir");
    for (const SendmailDaemon& daemon : entrances)
        if (std::ranges::any_of(daemon.filters, is_ours) && !is_ours(daemon.filters.back()))
            findings.problem(fmt::format("The daemon {} runs {} after mailweir, and held mail would bypass it",
                                         daemon.name, daemon.filters.back()),
                             "name mailweir after every other filter in sendmail.mc, and run sendmailconfig");

    if (std::ranges::any_of(config.rules.list, &Rule::depends_on_local)) {
        findings.check("sendmail_command", "The sendmail command has a listener of its own");
        if (std::ranges::count(cf.daemons, local_listener, &SendmailDaemon::name) == 0)
            findings.problem("A rule tests `local`, but no mail is local without the daemon mailweir-local", see_setup);
    }

    for (const SendmailDaemon& daemon : listeners) {
        const std::string lead = "The listener " + daemon.name;
        findings.check("listener", lead + " runs no filters, and is on loopback");
        if (!daemon.filters.empty()) findings.problem(lead + " runs filters on released mail", see_setup);
        if (!is_loopback(daemon.host))
            findings.problem(lead + " is open to other hosts, which can send past mailweir", see_setup);
    }
}

}  // namespace mailweir
