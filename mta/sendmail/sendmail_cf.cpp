#include "mta/sendmail/sendmail_cf.hpp"

#include <netdb.h>

#include <algorithm>
#include <array>

#include <fmt/format.h>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "mta/base/same_port.hpp"

namespace mailweir {
namespace {

constexpr std::string_view received_macro = "{mailweir_received}";
constexpr std::string_view bare_received = "by $j id $i; $b";

std::vector<CfLine> lines_of(const std::string& text) {
    std::vector<CfLine> lines;
    std::size_t number = 0;
    for (const std::string_view line : split(text, '\n')) {
        ++number;
        if (!lines.empty() && (line.starts_with(' ') || line.starts_with('\t')))
            lines.back().text += line;
        else if (!line.empty())
            lines.push_back({number, std::string(line)});
    }
    return lines;
}

std::string without_spaces(std::string_view text) {
    std::string bare(text);
    std::erase_if(bare, [](char c) { return c == ' ' || c == '\t'; });
    return bare;
}

bool has(std::string_view text, std::string_view part) {
    return text.find(part) != std::string_view::npos;
}

// The third field of a rule is a comment.
std::string rule_without_comment(std::string_view rule) {
    const std::size_t right = rule.find_first_not_of('\t', rule.find('\t'));
    return std::string(rule.substr(0, rule.find('\t', right)));
}

// Of "Name=MTA, Port=smtp". Sendmail tells them apart by their first letter.
using Equates = std::map<char, std::string>;

Equates equates_in(std::string_view text) {
    Equates equates;
    for (const std::string_view field : split(text, ','))
        if (const auto equals = field.find('='); equals != std::string_view::npos)
            equates[trim(field).front()] = trim(field.substr(equals + 1));
    return equates;
}

std::vector<std::string> names_in(std::string_view list, char separator) {
    std::vector<std::string> names;
    for (const std::string_view name : split(list, separator))
        if (!trim(name).empty()) names.emplace_back(trim(name));
    return names;
}

SendmailDaemon daemon_of(const CfLine& line, const CfLine& default_filters, const CfLine& default_mode) {
    Equates equates = equates_in(line.text);
    return {.line = line.number,
            .name = equates['N'],
            .host = equates['A'],
            .port = equates.contains('P') ? equates['P'] : "smtp",
            .is_ipv6 = equates['F'] == "inet6",
            .modifiers = equates['M'],
            .delivery_mode = (equates.contains('D') ? equates['D'] : default_mode.text).substr(0, 1),
            .filters = equates.contains('I') ? names_in(equates['I'], ';') : names_in(default_filters.text, ',')};
}

// Of "$>name", "$> name", "$>+name" and "$>"name"".
std::vector<std::string> calls_in(std::string_view text) {
    std::vector<std::string> names;
    for (std::size_t at = text.find("$>"); at != std::string_view::npos; at = text.find("$>", at + 2)) {
        const std::string_view rest = text.substr(std::min(text.find_first_not_of("+ \"", at + 2), text.size()));
        names.emplace_back(rest.begin(), std::ranges::find_if(rest, [](char c) { return !is_word({&c, 1}, "_"); }));
    }
    return names;
}

// Of "$(map {name} $@ value $)", by which a rule sets a macro.
std::string macro_set_by(std::string_view rule) {
    const std::size_t lookup = rule.find("$(");
    const std::size_t open = rule.find(" {", lookup);
    const std::size_t close = rule.find('}', open);
    return close == std::string_view::npos ? "" : std::string(rule.substr(open + 1, close - open));
}

// What is left of a header without all from each "$?" to its "$.".
std::string unconditional_part(std::string_view text) {
    std::string part;
    int depth = 0;
    while (!text.empty()) {
        const std::string_view piece = text.substr(0, text.starts_with('$') ? 2 : 1);
        text.remove_prefix(piece.size());
        if (piece == "$?")
            ++depth;
        else if (piece == "$." && depth > 0)
            --depth;
        else if (depth == 0)
            part += piece;
    }
    return part;
}

std::uint16_t port_number(const std::string& port) {
    const servent* named = ::getservbyname(port.c_str(), "tcp");  // NOLINT(concurrency-mt-unsafe): one thread
    return named != nullptr ? ntohs(static_cast<std::uint16_t>(named->s_port))
                            : static_cast<std::uint16_t>(parse_number(port).value_or(0));
}

}  // namespace

bool SendmailDaemon::is_way_back(const Config& config) const {
    return std::ranges::any_of(config.queue.relays,
                               [&](const Relay& relay) { return is_same_port(relay.address, host, port); });
}

SendmailCf::SendmailCf(const Path& file) : file_(file) {
    std::vector<CfLine> daemon_lines;
    SendmailRuleset* current = nullptr;
    for (CfLine& line : lines_of(read_file(file))) {
        const char kind = line.text.front();
        line.text.erase(0, 1);
        const std::string_view text = line.text;
        if (kind == 'O') read_option(line, daemon_lines);
        if (kind == 'X') filter_sockets_[std::string(trim(text.substr(0, text.find(','))))] = equates_in(text)['S'];
        if (kind == 'D' && text.starts_with(received_macro)) shared_received_ = text.substr(received_macro.size());
        if (kind == 'M') read_mailer(text);
        if (kind == 'H') read_header(line);
        if (kind == 'S') current = &declare_ruleset(line);
        if (kind == 'R' && current != nullptr) current->rules.push_back({line.number, rule_without_comment(text)});
    }
    for (const CfLine& line : daemon_lines)
        daemons_.push_back(
            daemon_of(line, option("InputMailFilters").value_or(CfLine()), option("DeliveryMode").value_or(CfLine())));
    for (const SendmailRuleset* check : called_from(check_names()))
        for (const CfLine& rule : check->rules)
            if (const std::string macro = macro_set_by(rule.text); !macro.empty()) stored_macros_.insert(macro);
}

void SendmailCf::read_option(const CfLine& line, std::vector<CfLine>& daemon_lines) {
    const std::string_view text = line.text;
    const std::size_t equals = text.find('=');
    if (equals == std::string_view::npos) return;
    const std::string name = lower_case(trim(text.substr(0, equals)));
    options_[name] = {line.number, std::string(trim(text.substr(equals + 1)))};
    if (name == "daemonportoptions") daemon_lines.push_back(options_[name]);
}

void SendmailCf::read_header(CfLine line) {
    const std::string_view text = line.text;
    const std::size_t name_at = text.starts_with('?') ? text.find('?', 1) + 1 : 0;
    const std::size_t colon = text.find(':', name_at);
    if (colon == std::string_view::npos) return;
    const std::string_view value = trim(text.substr(colon + 1));
    if (value.starts_with("$>"))
        header_checks_.push_back(calls_in(value).front());
    else if (received_.number == 0 && equal_ignoring_case(text.substr(name_at, colon - name_at), "Received"))
        received_ = {line.number, std::string(value)};
    else
        added_headers_.push_back(std::move(line));
}

void SendmailCf::read_mailer(std::string_view text) {
    Equates equates = equates_in(text);
    for (const char side : {'S', 'R'})
        for (std::string& name : names_in(equates[side], '/')) mailer_rulesets_.push_back(std::move(name));
}

// A ruleset that is declared again goes on where it had ended.
SendmailRuleset& SendmailCf::declare_ruleset(const CfLine& line) {
    const std::string declaration = without_spaces(line.text.substr(0, line.text.find('#')));
    const std::size_t equals = declaration.find('=');
    std::string name = declaration.substr(0, equals);
    if (equals != std::string::npos) ruleset_names_[declaration.substr(equals + 1)] = name;
    if (const auto numbered = ruleset_names_.find(name); numbered != ruleset_names_.end()) name = numbered->second;
    SendmailRuleset& found = rulesets_[name];
    found.line = line.number;
    if (declaration.size() > found.declaration.size()) found.declaration = declaration;
    return found;
}

std::string SendmailCf::place(std::size_t line) const {
    return fmt::format("{}:{}", file_.native(), line);
}

std::optional<CfLine> SendmailCf::option(std::string_view name) const {
    const auto found = options_.find(lower_case(name));
    return found == options_.end() ? std::nullopt : std::optional(found->second);
}

const SendmailRuleset* SendmailCf::ruleset(std::string_view name) const {
    if (const auto numbered = ruleset_names_.find(name); numbered != ruleset_names_.end()) name = numbered->second;
    const auto found = rulesets_.find(name);
    return found == rulesets_.end() || found->second.rules.empty() ? nullptr : &found->second;
}

std::optional<Endpoint> SendmailCf::filter_address(const std::string& name) const {
    if (!filter_sockets_.contains(name)) return std::nullopt;
    std::string socket = filter_sockets_.at(name);
    if (socket.starts_with("local:")) socket.replace(0, socket.find(':'), "unix");
    try {
        return Endpoint::parse(socket, "/");
    } catch (const BadValue&) {
        return std::nullopt;
    }
}

bool SendmailCf::is_mailweir(const std::string& filter, const Config& config) const {
    const Endpoint& ours = config.listener.socket;
    const std::optional<Endpoint> theirs = filter_address(filter);
    if (!theirs) return false;
    if (!theirs->is_unix()) return is_same_port(ours, theirs->host, std::to_string(theirs->port));
    return ours.is_unix() && weakly_canonical(theirs->path) == weakly_canonical(ours.path);  // /var/run is /run
}

std::vector<const SendmailRuleset*> SendmailCf::called_from(std::vector<std::string> names) const {
    std::vector<const SendmailRuleset*> found;
    while (!names.empty()) {
        const SendmailRuleset* next = ruleset(names.back());
        names.pop_back();
        if (next == nullptr || std::ranges::count(found, next) > 0) continue;
        found.push_back(next);
        for (const CfLine& rule : next->rules) std::ranges::move(calls_in(rule.text), std::back_inserter(names));
    }
    std::ranges::sort(found, {}, &SendmailRuleset::line);
    return found;
}

std::vector<std::string> SendmailCf::check_names() const {
    std::vector<std::string> names{"check_relay", "check_mail", "check_rcpt", "check_data", "check_eoh", "check_eom"};
    names.insert(names.end(), header_checks_.begin(), header_checks_.end());
    return names;
}

// Whether the checks are only Sendmail's own, with no table and no DNS to ask, and as mild for all as for loopback.
bool SendmailCf::has_only_constant_checks() const {
    const auto is_defined = [&](std::string_view name) { return ruleset(name) != nullptr; };
    constexpr std::array others{"checkrcpt",  "Local_check_relay", "Local_check_mail", "Local_check_rcpt",
                                "check_data", "check_eoh",         "check_eom",        "Local_tls_client"};
    if (std::ranges::any_of(others, is_defined) || std::ranges::any_of(header_checks_, is_defined)) return false;
    if (std::ranges::any_of(daemons_, [](const SendmailDaemon& daemon) { return has(daemon.modifiers, "u"); }))
        return false;
    for (const char* name : {"Basic_check_relay", "Basic_check_mail"}) {
        const SendmailRuleset* check = ruleset(name);
        const auto looks_up = [](const CfLine& rule) {
            return has(rule.text, "$(") || has(rule.text, "$>D ") || has(rule.text, "$>SearchList");
        };
        if (check == nullptr || std::ranges::any_of(check->rules, looks_up)) return false;
    }
    return true;
}

std::vector<const SendmailRuleset*> SendmailCf::checks_to_skip() const {
    if (has_only_constant_checks()) return {};
    // A ruleset that serves routing too has to run.
    const std::vector<const SendmailRuleset*> needed = routing();
    std::vector<const SendmailRuleset*> checks;
    for (const std::string& name : check_names())
        if (const SendmailRuleset* check = ruleset(name);
            check != nullptr && std::ranges::count(checks, check) + std::ranges::count(needed, check) == 0)
            checks.push_back(check);
    return checks;
}

// The client's address is tested too, so that a listener which is opened by mistake is no open relay.
std::vector<std::string> SendmailCf::skip_rules(std::string_view listener, bool is_ipv6) const {
    const std::string compress = option("UseCompressedIPv6Addresses").value_or(CfLine{.text = "false"}).text;
    const std::string_view ipv6 = compress.find_first_of("tTyY") == 0 ? "IPv6:::1" : "IPv6:0:0:0:0:0:0:0:1";
    return {"$*\t$: $&{daemon_name} $| $&{client_addr} $| $1",
            fmt::format("{} $| {} $| $*\t$@ OK", listener, is_ipv6 ? ipv6 : "127.0.0.1"), "$* $| $* $| $*\t$: $3"};
}

bool SendmailCf::is_skipped(const SendmailRuleset& check, const SendmailDaemon& listener) const {
    const auto is_same = [](const CfLine& rule, const std::string& wanted) {
        return has(rule.text, "\t") && without_spaces(rule.text) == without_spaces(wanted);
    };
    const std::vector<std::string> wanted = skip_rules(listener.name, listener.is_ipv6);
    return std::ranges::mismatch(check.rules, wanted, is_same).in2 == wanted.end();
}

std::vector<const SendmailRuleset*> SendmailCf::routing() const {
    std::vector<std::string> names{"0", "1", "2", "3", "4", "5", "queuegroup", "check_compat"};
    names.insert(names.end(), mailer_rulesets_.begin(), mailer_rulesets_.end());
    return called_from(std::move(names));
}

std::string SendmailCf::session_macro_in(std::string_view text) const {
    // Each is the whole name of a macro, or the beginning of several.
    std::vector<std::string> macros{"{client_",      "{auth_",    "{cert_",    "{cn_",          "{cipher",
                                    "{tls_version}", "{if_addr}", "{if_name}", "{daemon_name}", "{daemon_port}",
                                    "{daemon_addr}", "_",         "s"};
    macros.insert(macros.end(), stored_macros_.begin(), stored_macros_.end());
    for (const std::string& macro : macros)
        for (const char* lead : {"$", "$&", "$?"})
            if (const std::size_t at = text.find(lead + macro); at != std::string_view::npos) {
                const std::size_t open = text.find('{', at);
                return "$" +
                       (macro.size() == 1 ? macro : std::string(text.substr(open, text.find('}', at) + 1 - open)));
            }
    return "";
}

std::optional<CfLine> SendmailCf::private_received() const {
    const std::string always = unconditional_part(received_.text);
    if (received_.text.starts_with("$?sfrom $s $.$?_($?s$|from $.$_)") || (has(always, "$s") && has(always, "$_")))
        return std::nullopt;
    return received_;
}

// To the milter, an empty value means that the site hides nothing.
std::string SendmailCf::received_for_mc() const {
    return std::string(trim(unconditional_part(received_.text)).empty() ? bare_received : "confRECEIVED_HEADER");
}

bool SendmailCf::shares_received() const {
    const std::string shared = without_spaces(shared_received_);
    return shared == without_spaces(received_for_mc() == bare_received ? bare_received : received_.text);
}

Endpoint sendmail_way_in(const Path& cf_file, const Config& config) {
    const SendmailCf cf(cf_file);
    const auto is_ours = [&](const std::string& filter) { return cf.is_mailweir(filter, config); };
    for (const SendmailDaemon& daemon : cf.daemons()) {
        const bool is_everywhere = daemon.host.empty() || daemon.host == "0.0.0.0" || daemon.host == "::";
        // The modifier "a" demands a login, and "s" TLS from the first byte.
        if (daemon.is_way_back(config) || std::ranges::none_of(daemon.filters, is_ours) ||
            daemon.modifiers.find_first_of("as") != std::string::npos || !(is_everywhere || is_loopback(daemon.host)))
            continue;
        const std::string loopback = daemon.is_ipv6 ? "::1" : "127.0.0.1";
        return {.host = is_everywhere ? loopback : daemon.host, .port = port_number(daemon.port)};
    }
    throw Failure(EX_CONFIG, fmt::format("no daemon in {} asks mailweir and takes mail on loopback without a login",
                                         cf_file.native()));
}

}  // namespace mailweir
