#include "config/config.hpp"

#include <sysexits.h>

#include <algorithm>

#include <fmt/format.h>

#include "common/base/text.hpp"
#include "common/mail/address.hpp"
#include "common/net/host_name.hpp"
#include "config/keys.hpp"
#include "config/rules/behaviour_reader.hpp"
#include "config/rules/identity_reader.hpp"
#include "config/rules/priority_reader.hpp"
#include "config/rules/rule_reader.hpp"
#include "config/sections/log_reader.hpp"
#include "config/sections/metrics_reader.hpp"
#include "config/sections/notify_reader.hpp"
#include "config/sections/provider_reader.hpp"
#include "config/sections/relay_reader.hpp"
#include "config/sections/shared_reader.hpp"
#include "config/sections/source_reader.hpp"
#include "config/sections/status_reader.hpp"
#include "config/sections/store_reader.hpp"
#include "config/sections/web_reader.hpp"
#include "config/toml/includes.hpp"

namespace mailweir {
namespace {

constexpr std::chrono::seconds one_second(1);

StateDir state_dir_in(const Table& file) {
    const auto value = file["state_dir"];
    if (!value) return StateDir("/var/lib/mailweir");
    if (value->text().empty()) value->fail("it is empty");
    StateDir state(value->path_from(value->text()));
    value->with_location([&] { check_socket_path(state.delayq_control()); });
    return state;
}

std::string read_hostname(const Table& file) {
    const auto value = file["hostname"];
    if (!value) return full_host_name();
    if (!is_host_name(value->text()))
        value->fail(in_quotes(value->text()) + R"( is not a host's name in ASCII, such as "mail.example.org")");
    return value->text();
}

ListenerSettings read_listener(const Table& file) {
    const Table table = file.table("milter", keys_of("milter"));
    ListenerSettings settings;
    if (const auto value = table["socket"]) settings.socket = value->endpoint();
    if (const auto value = table["socket_group"]) settings.socket_group = value->text();
    if (const auto value = table["socket_mode"]) {
        const auto mode = parse_number(value->text(), 8);
        if (!mode || *mode > 0777) value->fail(R"(it is not a mode such as "0660")");
        settings.socket_mode = static_cast<unsigned>(*mode);
    }
    return settings;
}

AddressOptions read_address_options(const Table& file) {
    const Table table = file.table("addresses", keys_of("addresses"));
    AddressOptions options{.provider_names = read_provider_names(file), .has_provider_names = true};
    if (const auto value = table["ipv6_prefix"]) options.ipv6_prefix = static_cast<unsigned>(value->number(1, 128));
    if (const auto value = table["ipv4_network"]) options.ipv4_network = static_cast<unsigned>(value->number(1, 32));
    if (const auto value = table["ipv6_network"]) options.ipv6_network = static_cast<unsigned>(value->number(1, 128));
    if (const auto value = table["tag_separators"]) {
        options.tag_separators = value->text();
        if (options.tag_separators.find_first_not_of("!#$%&'+-./=^_`{|}~") != std::string::npos)
            value->fail(R"(it must be punctuation of an address, such as "+" or "+-")");
    }
    if (const auto value = table["login_domain"]) {
        options.login_domain = normal_domain(value->text());
        if (!options.login_domain.empty() && !is_word(options.login_domain, ".-_")) value->fail("it is not a domain");
    }
    if (const auto value = table["own_domains"])
        ListReader::read_list(*value, [&](std::string_view item) {
            const std::string domain = normal_domain(item.substr(item.starts_with('@') ? 1 : 0));
            if (!is_word(domain, ".-_") || domain == ".")
                throw BadValue(in_quotes(item) + R"( is not a domain, such as "example.org" or ".example.org")");
            options.own_domains.insert(domain);
        });
    return options;
}

void read_queue(const Table& file, Config& config) {
    const Table table = file.table("queue", keys_of("queue"));
    QueueSettings& queue = config.queue;
    queue.limits.addresses = queue.addresses;
    if (const auto value = table["max_size"]) queue.limits.max_size = value->size(1);
    if (const auto value = table["max_held"]) queue.limits.max_held = value->number(1, UINT32_MAX);
    if (const auto value = table["min_free"]) queue.limits.min_free = value->size();
    queue.shared = read_shared(table, config.store);
    config.store.shares_queue = queue.shared && !queue.shared->unshare;
    if (const auto value = table["lifetime"]) queue.lifetime = value->duration(one_second);
    if (const auto value = table["keep_deleted"]) queue.keep_deleted = value->duration();
    if (const auto value = table["retry_min"]) queue.retry_min = value->duration(one_second);
    queue.retry_max = std::max(queue.retry_max, queue.retry_min);
    if (const auto value = table["retry_max"])
        queue.retry_max = value->duration(table["retry_min"] ? queue.retry_min : one_second);
    if (const auto value = table["return_to"])
        queue.return_to = value->choice<ReturnTo>(
            {{"authenticated", ReturnTo::authenticated}, {"all", ReturnTo::all}, {"none", ReturnTo::none}});
}

void check_against_config(const Value& value, const Rule& rule, const Config& config) {
    if (config.rules.find(rule.name) != nullptr) value.fail("an earlier one is also named " + rule.name);
    for (const KeyField& field : rule.fields())
        if (const std::string why = config.rules.why_unknown(field); !why.empty())
            value.fail(fmt::format("{} needs the client's {}, but {}", rule.name, field.name(), why));
    if ((rule.back_off || rule.counts_failures() || rule.asks_who_bounced()) && !config.feedback)
        value.fail(rule.name +
                   R"( needs to know what receivers answer: set [feedback] log = "/var/log/mail.log", or "journal")");
    if (rule.outcomes_counted().contains(OutcomeKind::complaint) &&
        !(config.feedback && config.feedback->reads_reports))
        value.fail(rule.name + " counts complaints, which come as mail: set [feedback] reports = true");
    const std::uint64_t backlog = rule.freeze_backlog.value_or(no_limits).count;
    const bool has_one_owner = std::ranges::count(rule.per, KeyField{KeyField::Kind::user}) > 0;
    if (has_one_owner && backlog != unlimited && backlog > config.queue.limits.max_held)
        value.fail(rule.name + " can never reach its freeze_backlog, which is more than [queue] max_held");
}

// On mx.example.org, "postmaster" is also postmaster@mx.example.org and postmaster@example.org. A login without a
// domain has no other way to name it.
std::vector<std::string> help_addresses_of(const Config& config) {
    const std::string parent = config.hostname.substr(config.hostname.find('.') + 1);
    std::vector<std::string> addresses = config.notify.to;
    for (const std::string& name : config.notify.to)
        for (const std::string& domain : {config.hostname, parent})
            if (name.find('@') == std::string::npos && domain.find('.') != std::string::npos)
                addresses.push_back(fmt::format("{}@{}", name, domain));
    return addresses;
}

Config config_in(const toml::table& parsed) {
    const Table table = Value(parsed, "").table(keys_of_file());
    Config config{.state = state_dir_in(table), .listener = read_listener(table)};
    config.hostname = read_hostname(table);
    config.queue.addresses = config.rules.addresses = read_address_options(table);
    config.queue.relays = read_relays(table);
    for (Relay& relay : config.queue.relays) relay.own_name = config.hostname;
    config.store = read_store(table);
    read_queue(table, config);
    if (const auto value = table["mta_helper"]) config.queue.mta_helper = value->path_from(value->text());
    read_behaviour(table, config.rules);
    config.dns = read_dns(table);
    config.feedback = read_feedback(table);
    config.rules.reads_reports = config.feedback && config.feedback->reads_reports;
    config.rules.has_feedback = config.feedback.has_value();
    config.web = read_web(table);
    config.queue.history = read_history(table);
    config.rules.keeps_passed = config.queue.history.keeps_passed;
    config.queue.history.has_outcomes = config.rules.keeps_passed && config.feedback;
    config.log = read_log(table);
    config.metrics = read_metrics_address(table);
    config.status = read_status_thresholds(table);
    ListReader lists;
    config.sources = read_sources(table);
    for (const SourceSettings& source : config.sources) lists.sources.push_back(source.name);
    for (const Value& value : table.tables("rule")) {
        Rule rule = read_rule(value, config.rules.addresses, config.queue.relays, lists);
        check_against_config(value, rule, config);
        if (rule.freeze_backlog && !rule.dry_run) config.queue.freeze_backlogs[rule.name] = *rule.freeze_backlog;
        if (rule.release_hours) config.rules.release_hours.by_rule[rule.name] = {*rule.release_hours, rule.zone};
        config.rules.list.push_back(std::move(rule));
    }
    config.queue.priorities = config.rules.priorities = read_priorities(table, config.rules, lists);
    config.rules.identities = read_identities(table, config.rules.addresses, lists);
    config.queue.release_hours = config.rules.release_hours;
    config.notify = read_notify(table, config.rules.list);
    config.notify.host = config.hostname;
    if (config.notify.report && !config.queue.history.enabled)
        throw Failure(EX_CONFIG, "[notify] report is made from the history, and [history] is not enabled");
    config.rules.lifetime = config.queue.lifetime;
    config.rules.help_addresses = help_addresses_of(config);
    return config;
}

}  // namespace

Config read_config(const Path& file) {
    return config_in(parse_config_files(file));
}

Config config_from_text(std::string_view toml) {
    return config_in(toml::parse(toml, std::string_view("config")));
}

Config read_mta_wiring(const Path& file) {
    const toml::table parsed = parse_config_files(file);
    const Table table(Value(parsed, "").entries());
    Config config{.state = state_dir_in(table), .listener = read_listener(table)};
    config.queue.relays = read_relays(table);
    return config;
}

StateDir read_state_dir(const Path& file) {
    const toml::table parsed = parse_toml_file(file);
    return state_dir_in(Table(Value(parsed, "").entries()));
}

}  // namespace mailweir
