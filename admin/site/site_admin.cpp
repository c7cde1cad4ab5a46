#include "admin/site/site_admin.hpp"

#include <thread>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/failure.hpp"
#include "common/control/call.hpp"
#include "common/control/reload_request.hpp"
#include "config/config.hpp"
#include "delayq/protocol/requests.hpp"
#include "sources/binding.hpp"
#include "sources/readers/readers.hpp"

namespace mailweir {
namespace {

constexpr Duration reload_timeout = std::chrono::minutes(1);

template <class Request>
std::optional<typename Request::Reply> call_if_running(ControlPeer& peer, const Request& request) {
    try {
        return call(peer, request);
    } catch (const Failure& failure) {
        if (failure.exit_code() == EX_UNAVAILABLE) return std::nullopt;
        throw;
    }
}

// The milter and the sidecar do not read these files, so that they can never stop the mail.
void check_files_of_web(const Config& config) {
    try {
        if (config.web && !config.web->cert_file.empty())
            std::ignore = TlsIdentity(config.web->cert_file, config.web->key_file);
        if (config.web) std::ignore = config.web->read_proxy_secret();
    } catch (const BadValue& error) {
        throw Failure(EX_CONFIG, std::string("[web]: ") + error.what());
    }
}

Config validated_config(const Path& file) {
    try {
        Config config = read_config(file);
        check_files_of_web(config);
        return config;
    } catch (const Failure& failure) {
        throw Failure(failure.exit_code(),
                      fmt::format("{} (not reloaded: the old config stays in force)", failure.what()));
    }
}

// A file is read, but no server is asked.
void add_notes_on(const SourceSettings& source, const Rules& rules, std::vector<std::string>& notes) {
    constexpr std::size_t max_named = 20;
    const std::string lead = "Source " + source.name;
    if (Binding::uses_of(source.name, rules).empty()) notes.push_back(lead + " is not used by any rule.");
    if (source.kind != SourceKind::file)
        return notes.push_back(lead + " has not been tried: `mailweir source refresh` does that.");
    try {
        const Binding binding(source.name, read_csv(source), rules);
        if (!binding.trouble.empty()) throw BadValue(binding.trouble);
        notes.push_back(fmt::format("{} has {}.", lead, counted(binding.good_rows, "usable row")));
        if (!binding.ignored_columns.empty())
            notes.push_back(fmt::format("  No rule uses its columns {}.", fmt::join(binding.ignored_columns, ", ")));
        for (const BadRow& row : std::span(binding.bad_rows).first(std::min(binding.bad_rows.size(), max_named)))
            notes.push_back(fmt::format("  Row {} is left out: {}.", row.number, row.reason));
        if (binding.bad_rows.size() > max_named)
            notes.push_back(fmt::format("  So are {} more.", binding.bad_rows.size() - max_named));
    } catch (const BadValue& error) {
        throw Failure(EX_CONFIG, fmt::format("source {}: {}", source.name, error.what()));
    }
}

void add_notes_on_providers(const Config& config, std::vector<std::string>& notes) {
    std::vector<std::string> servers;
    for (const Endpoint& server : config.dns.servers) servers.push_back(server.text());
    if (servers.empty()) servers.emplace_back("the system's DNS servers");
    if (std::ranges::any_of(config.rules.list, &Rule::needs_providers))
        notes.push_back(fmt::format("Providers are looked up at {}.", fmt::join(servers, " or ")));
    else if (config.dns != DnsSettings())
        notes.emplace_back("[dns] has no effect, since no rule needs a provider.");
    for (const auto& [name, provider] : config.rules.addresses.provider_names)
        notes.push_back(name == provider ? fmt::format("The hosts under {} are a provider of their own.", name)
                                         : fmt::format("{} counts as the provider {}.", name, provider));
    if (config.rules.reads_reports) notes.emplace_back("Delivery reports and complaints that come as mail are read.");
    if (config.feedback)
        notes.push_back(
            fmt::format("Receivers' answers are read from {}, which has not been tried: `mailweir doctor` does that.",
                        config.feedback->file.empty() ? "the journal" : config.feedback->log()));
}

void add_notes_on_what_is_kept(const Config& config, std::vector<std::string>& notes) {
    if (const HistorySettings& history = config.queue.history; history.keeps_passed)
        notes.push_back(fmt::format("The history keeps logins' mail that passes for {}{}.",
                                    format_duration(history.passed_max_age),
                                    history.has_outcomes ? ", with what receivers answer" : ""));
    if (const Duration kept = config.queue.keep_deleted; kept != QueueSettings().keep_deleted)
        notes.push_back(kept == Duration() ? "Deleted mail cannot be restored."
                                           : fmt::format("Deleted mail is kept for {}.", format_duration(kept)));
    if (!config.queue.history.enabled) notes.emplace_back("No history is kept.");
}

std::vector<std::string> notes_on(const Config& config) {
    std::vector<std::string> notes{fmt::format("This host is {} in EHLO and in notices.", config.hostname)};
    const Rules& rules = config.rules;
    if (rules.learns())
        notes.push_back(fmt::format("A correspondent stays known for {} after the last mail, and a key has at most {}.",
                                    format_duration(rules.correspondents.memory), rules.correspondents.max_per_key));
    else if (rules.correspondents != CorrespondentLimits())
        notes.emplace_back("[correspondents] has no effect, since no rule has known in its when or exempt.");
    for (const std::string& trouble : rules.locator ? rules.locator->troubles() : std::vector<std::string>())
        notes.push_back(fmt::format("No rule needs this file of [geoip], but {}.", trouble));
    for (const Rule& rule : rules.list)
        if (rule.paces() && rule.freeze_after > config.queue.limits.max_held &&
            std::ranges::count(rule.per, KeyField{KeyField::Kind::user}) > 0)
            notes.push_back(rule.name + " can never reach its freeze_after, which is more than [queue] max_held.");
    for (const Rule& rule : rules.list)
        if (rule.paces() && !rule.freeze_backlog && rule.period.length > config.queue.lifetime)
            notes.push_back(
                fmt::format("Mail that {} holds can expire before it gets room: its period of {} can be longer than "
                            "the [queue] lifetime of {}.",
                            rule.name, rule.period.text(), format_duration(config.queue.lifetime)));
    if (!rules.addresses.own_domains.empty())
        notes.push_back(fmt::format("Recipients in {} are internal.", fmt::join(rules.addresses.own_domains, ", ")));
    if (config.notify.report)
        notes.push_back(fmt::format("A report on the rules is sent every {}.", format_duration(*config.notify.report)));
    std::ranges::transform(rules.identities, std::back_inserter(notes), identity_in_words);
    std::ranges::transform(rules.priorities, std::back_inserter(notes), priority_in_words);
    for (const SourceSettings& source : config.sources) add_notes_on(source, rules, notes);
    add_notes_on_providers(config, notes);
    if (config.web)
        notes.push_back(fmt::format("The console and the API are served at {}{}.", config.web->url(),
                                    config.web->proxy ? ", behind a proxy" : ""));
    if (config.web && !config.web->user_header.empty())
        notes.push_back(fmt::format("The proxy signs in the account that it names in {}.", config.web->user_header));
    add_notes_on_what_is_kept(config, notes);
    if (config.store.redis)
        notes.push_back(fmt::format("Redis{} not been tried: `mailweir doctor` does that.",
                                    config.queue.shared ? " and " + config.queue.shared->url + " have" : " has"));
    return notes;
}

// Returns how many messages the sidecar has made manual since it started.
std::uint64_t wait_for_rescan(ControlPeer& sidecar) {
    RescanProgress progress = call(sidecar, AskRescan());
    while (progress.running) {
        std::this_thread::sleep_for(std::chrono::milliseconds(20));
        progress = call(sidecar, AskRescan{progress.ticket});
    }
    return progress.stranded;
}

}  // namespace

CheckResult SiteAdmin::check(const Path& config_file) {
    const Config config = read_config(config_file);
    check_files_of_web(config);
    std::vector<RuleDescription> rules(config.rules.list.size());
    std::ranges::transform(config.rules.list, rules.begin(), describe_rule);
    return {std::move(rules), notes_on(config)};
}

namespace {

ReloadResult reload_processes(const Config& config) {
    const StateDir& state = config.state;
    ControlClient sidecar("delayq", state.delayq_control(), reload_timeout);
    ControlClient milter("milter", state.milter_control(), reload_timeout);
    const auto before = call_if_running(sidecar, AskRescan());

    ReloadResult result;
    // The sidecar goes first, so that it knows a new relay before any mail is held for it.
    for (const auto& [name, peer] : {std::pair{"delayq", &sidecar}, {"milter", &milter}}) {
        const auto reply = call_if_running(*peer, Reload());
        if (reply) result.reloaded.emplace_back(name);
        for (const std::string& warning : reply.value_or(std::vector{fmt::format("{} is not running", name)}))
            result.warnings.push_back(warning);
    }
    if (result.reloaded.empty())
        throw Failure(EX_UNAVAILABLE, "mailweir is not running with state_dir " + state.root().native());
    if (before) result.became_manual = wait_for_rescan(sidecar) - before->stranded;

    ControlClient web("web", state.web_control(), reload_timeout);
    if (const auto warnings = call_if_running(web, Reload())) {
        result.reloaded.emplace_back("web");
        std::ranges::copy(*warnings, std::back_inserter(result.warnings));
    } else if (config.web) {
        result.warnings.emplace_back("web is not running: systemctl start mailweir-web");
    }
    return result;
}

}  // namespace

ReloadResult SiteAdmin::reload(const Path& config_file, const Actor& actor) {
    const Config config = validated_config(config_file);
    ReloadResult result;
    Admin(config.state, actor).audited("reload", config_file, [&] {
        result = reload_processes(config);
        return "done";
    });
    return result;
}

void describe(const RuleDescription& rule, JsonFields& fields) {
    fields.set_name("Rule");
    fields.add("rule", rule.name);
    fields.add("action", rule.action);
    fields.add("dry_run", rule.dry_run);
    fields.add("description", fmt::to_string(fmt::join(rule.sentences, " ")));
    fields.add("sentences", rule.sentences);
}

void describe(const ReloadResult& result, JsonFields& fields) {
    fields.set_name("Reload");
    fields.add("reloaded", result.reloaded);
    fields.add("became_manual", result.became_manual);
    fields.add("warnings", result.warnings);
}

}  // namespace mailweir
