#include "mta/doctor/doctor.hpp"

#include <sysexits.h>
#include <unistd.h>

#include <csignal>

#include <fmt/format.h>
#include <fmt/ranges.h>

#include "common/base/failure.hpp"
#include "common/base/random.hpp"
#include "common/base/text.hpp"
#include "common/control/call.hpp"
#include "common/redis/client.hpp"
#include "common/smtp/probe.hpp"
#include "delayq/protocol/mta_queue.hpp"
#include "delayq/protocol/requests.hpp"
#include "milter/session/status.hpp"
#include "mta/base/access.hpp"
#include "mta/base/log_access.hpp"
#include "mta/base/which_mta.hpp"
#include "mta/doctor/coverage_doctor.hpp"
#include "mta/doctor/postfix_doctor.hpp"
#include "mta/doctor/test_mail.hpp"
#include "providers/feedback/log_follower.hpp"

namespace mailweir {
namespace {

// Root can read any file, so that it has read the config proves nothing. The services' user owns state_dir.
void examine_files(const Path& config_file, const Config& config, Findings& findings) {
    const std::string user = owner_of(config.state.root()).value_or("mailweir");
    findings.check("files");
    const auto trouble = trouble_as(user, [&] { read_config(std::filesystem::absolute(config_file)); });
    if (trouble && !trouble->empty())
        findings.problem(
            fmt::format("mailweir can neither start nor reload as the user {}: {}", user, *trouble),
            fmt::format("let that user enter the file's folders, and read it: chgrp $(id -gn {}) FILE; chmod g+r FILE",
                        user));
}

void examine_milter(const Config& config, Findings& findings) {
    const Endpoint& socket = config.listener.socket;
    findings.check("milter", "The milter listens on " + socket.text());
    if (const std::string trouble = connection_trouble(socket); !trouble.empty())
        findings.problem("The milter is not running: " + trouble,
                         "systemctl restart mailweir-milter; if that fails: journalctl -u mailweir-milter");
    else if (socket.is_unix() && may_connect("nobody", socket.path))
        findings.problem("Any local user can connect to " + socket.text() + ", and so use up any allowance",
                         R"(set [milter] socket_mode = "0660", and restart the milter)");
}

std::optional<MilterStatus> status_of_milter(const Config& config) {
    try {
        ControlClient milter("milter", config.state.milter_control(), std::chrono::seconds(10));
        return call(milter, AskMilterStatus());
    } catch (const Failure&) {
        return std::nullopt;  // A milter that is down has been reported.
    }
}

// Has a script read a key under the prefix. Returns what went wrong, or "".
std::string redis_trouble(RedisSettings settings, const std::string& prefix) {
    settings.timeout = std::chrono::seconds(5);
    const auto on_sigpipe = std::signal(SIGPIPE, SIG_IGN);  // see DirectStream
    std::string trouble;
    try {
        RedisClient(std::move(settings))
            .run(RedisScript("return redis.call('GET', KEYS[1])"), {redis_key_prefix(prefix)}, {});
    } catch (const RedisMigrating&) {  // NOLINT(bugprone-empty-catch): Redis has let us in
    } catch (const RedisError& error) {
        trouble = error.what();
    }
    std::ignore = std::signal(SIGPIPE, on_sigpipe);
    return trouble;
}

std::string mend_for_redis(const std::string& trouble) {
    if (trouble.find("its ACL user needs") != std::string::npos)
        return "grant those commands with: redis-cli ACL SETUSER";
    if (trouble.find("client certificate") != std::string::npos)
        return "set [store] cert_file and key_file to a certificate that Redis trusts, and restart the milter";
    return "start Redis; or correct [store] url, and restart the milter";
}

// The milter is asked first, since it may reach Redis as another user or with older settings. Then those in the file
// are tried, which the next restart brings in.
void examine_store(const Config& config, Findings& findings) {
    const std::optional<MilterStatus> status = status_of_milter(config);
    const std::optional<RedisSettings>& redis = config.store.redis;
    if (!redis && !(status && status->on_redis)) return;
    findings.check("store", status ? "The milter counts in Redis" : "Redis answers");
    if (status && status->on_redis != redis.has_value())
        findings.warning(redis ? "The milter does not count in Redis yet"
                               : "The milter still counts in Redis, which the config no longer names",
                         "systemctl restart mailweir-milter");
    const std::string trouble = status ? status->store.trouble : "";
    if (RedisFull::is_told_by(trouble))
        findings.problem(trouble + ". Held mail is still released, but on_failure applies to new mail",
                         "raise maxmemory in redis.conf, and at once with: redis-cli CONFIG SET maxmemory BYTES");
    else if (!trouble.empty())
        findings.problem("Redis is down, so on_failure applies to all mail: " + trouble, mend_for_redis(trouble));
    else if (const std::string own = redis ? redis_trouble(*redis, config.store.prefix) : ""; !own.empty())
        findings.problem("Redis cannot be used as [store] has it: " + own, mend_for_redis(own));
}

// Only the milter can tell, since its user and its service's sandbox see less than root does.
void examine_sources(const Config& config, Findings& findings) {
    const std::optional<MilterStatus> status = config.sources.empty() ? std::nullopt : status_of_milter(config);
    if (!status) return;
    for (const SourceSettings& settings : config.sources) {
        findings.check("source", fmt::format("The milter has read the source {}", settings.name));
        const auto source = std::ranges::find(status->sources, settings.name, &SourceStatus::name);
        if (source == status->sources.end())
            findings.warning(fmt::format("The milter does not have the source {} yet", settings.name),
                             "mailweir reload");
        else if (!source->trouble.empty())
            findings.problem(fmt::format("The source {} fails: {}", source->name, printable(source->trouble)),
                             "mend it, and run: mailweir source refresh " + source->name +
                                 ". The packaged service cannot see /home or /tmp");
        else if (source->bad_rows > 0)
            findings.warning(fmt::format("The source {} has {}", source->name, counted(source->bad_rows, "bad row")),
                             "mailweir source list");
    }
}

void examine_dns(const Config& config, Findings& findings) {
    if (std::ranges::none_of(config.rules.list, &Rule::needs_providers)) return;
    const std::optional<MilterStatus> status = status_of_milter(config);
    if (!status) return;
    findings.check("dns", "The milter can look up providers");
    if (!status->dns) return findings.warning("The milter does not have the rules on providers yet", "mailweir reload");
    // A name that cannot be in its cache. That there is no such name is an answer too.
    const std::string recipient = fmt::format("doctor@{}.invalid", lower_case(random_token(12)));
    ControlClient milter("milter", config.state.milter_control(), std::chrono::minutes(1));
    for (const auto& [domain, trouble] : call(milter, FindProviders{{.recipients = {recipient}}, true}).troubles)
        findings.problem("The DNS does not answer, so each new domain counts as a provider of its own: " + trouble,
                         "mend /etc/resolv.conf or [dns] servers, and run: mailweir reload");
}

void examine_feedback(const Config& config, Findings& findings) {
    if (!config.feedback) return;
    const std::optional<MilterStatus> status = status_of_milter(config);
    const auto& feedback = status ? status->feedback : std::nullopt;
    findings.check("feedback", "The milter can follow " + config.feedback->log());
    const LogAccess access = log_access_for(config);
    std::string mend = access.advice;
    for (const Command& command : access.commands) mend += (mend.empty() ? "" : "; ") + shell_words(command);
    if (feedback && !feedback->trouble.empty())
        findings.problem(
            "The milter cannot follow the log: " + feedback->trouble,
            mend.empty() ? "systemctl restart mailweir-milter. The packaged service cannot see /home or /tmp" : mend);
    else if (!mend.empty())
        findings.problem("The milter's user cannot read " + config.feedback->log(), mend);
    else if (status && (!feedback || feedback->log != config.feedback->log()))
        findings.warning("The milter does not follow this log yet", "mailweir reload");
    else if (feedback && feedback->quiet_since)
        findings.problem(fmt::format("{} shows no delivery, though mail has passed since {}", feedback->log,
                                     rfc3339(*feedback->quiet_since)),
                         "name the log that has the MTA's lines with status= or stat= in [feedback]");
    for (const std::string& loss : status ? status->losses : std::vector<std::string>())
        if (loss.find(journal_drops_lines) != std::string::npos)
            findings.problem(loss,
                             "set LogRateLimitIntervalSec=0 under [Service] with systemctl edit, for the unit that is "
                             "named, and restart it");
}

// Returns the relays whose sockets the sidecar may not use.
std::vector<std::string> examine_sidecar(const Config& config, Findings& findings) {
    findings.check("sidecar", "The sidecar is running");
    try {
        ControlClient sidecar("delayq", config.state.delayq_control(), std::chrono::seconds(10));
        return call(sidecar, AskForbiddenRelays());
    } catch (const Failure& failure) {
        findings.problem(fmt::format("Held mail is not released: {}", failure.what()),
                         "systemctl restart mailweir-delayq; if that fails: journalctl -u mailweir-delayq");
        return {};
    }
}

void examine_web(const Config& config, Findings& findings) {
    if (!config.web) return;
    findings.check("web", "The console is served at " + config.web->url());
    std::string trouble = connection_trouble({.path = config.state.web_control()});
    if (trouble.empty()) trouble = connection_trouble(config.web->listen);
    if (!trouble.empty())
        findings.problem("The console is not served: " + trouble,
                         "systemctl restart mailweir-web; if that fails: journalctl -u mailweir-web");
}

// A short name is harmless until it leaves this host: in a notice, or in EHLO to another host, which TLS is a sign of.
void examine_hostname(const Config& config, Findings& findings) {
    const bool mails_notices =
        !config.notify.to.empty() ||
        std::ranges::any_of(config.rules.list, [](const Rule& rule) { return rule.tells_user && !rule.dry_run; });
    const bool is_seen =
        (mails_notices && config.notify.from.empty()) ||
        std::ranges::any_of(config.queue.relays, [](const Relay& relay) { return relay.tls.has_value(); });
    findings.check("hostname");
    if (is_seen && config.hostname.find('.') == std::string::npos)
        findings.warning(
            fmt::format("This host's name, {}, has no domain, so others may refuse its notices or its EHLO",
                        config.hostname),
            R"(set hostname = "mail.example.org" at the top of the config, and run: mailweir reload)");
}

void examine_dry_runs(const Config& config, Findings& findings) {
    std::vector<std::string> names;
    for (const Rule& rule : config.rules.list)
        if (rule.dry_run) names.push_back(rule.name);
    if (!names.empty())
        findings.check("dry_run", fmt::format("These rules are dry runs, and stop no mail: {}. See: mailweir report",
                                              fmt::join(names, ", ")));
}

void examine_first_weeks(const Config& config, Findings& findings) {
    const auto is_enforced = [](const Rule& rule) { return rule.earn && !rule.dry_run; };
    if (std::ranges::none_of(config.rules.list, is_enforced)) return;
    findings.check("earn");
    for (const auto& [name, end] : status_of_milter(config).value_or(MilterStatus()).first_weeks)
        if (const Rule* rule = config.rules.find(name); rule != nullptr && is_enforced(*rule))
            findings.warning(
                fmt::format(
                    "Rule {} is new, and does not know what each key has earned. Until {} it stops little or nothing",
                    name, rfc3339(end)),
                "give it older logs, as with: mailweir learn /var/log/mail.log*; without logs, add up_to = 2 to its "
                "earn for that time");
}

// A site without the helper is told so at each freeze.
void examine_mta_helper(const Config& config, Findings& findings) {
    if (std::error_code is_absent; !std::filesystem::is_socket(config.queue.mta_helper, is_absent)) return;
    findings.check("mta_helper", "A freeze reaches the MTA's own queue");
    try {
        ControlClient helper("mta-helper", config.queue.mta_helper, std::chrono::minutes(1));
        call(helper, ChangeMtaQueue());
    } catch (const Failure& failure) {
        findings.problem(std::string("A freeze does not reach the MTA's own queue: ") + failure.what(),
                         "see what it has logged: journalctl -u 'mailweir-mta*'");
    }
}

void examine_relay(const Relay& relay, bool forbidden, std::string_view mta, Findings& findings) {
    const std::string name = fmt::format("Relay {} at {}", relay.name, relay.address.text());
    findings.check("relay", name + " answers");
    if (const std::string trouble = relay_trouble(relay); !trouble.empty())
        findings.problem(fmt::format("Relay {} cannot take released mail: {}", relay.name, trouble),
                         fmt::format("start it, correct its address, or add the listener: mailweir setup {}", mta));
    else if (forbidden)
        findings.problem(name + " is closed to the user that runs the sidecar",
                         "add that user to the socket's group, and restart the sidecar: adduser mailweir postdrop; "
                         "systemctl restart mailweir-delayq");
}

}  // namespace

std::vector<Finding> run_doctor(const Path& config_file, const DoctorOptions& options) {
    if (::geteuid() != 0) throw Failure(EX_NOPERM, "only root can see all that this checks: run it with sudo");
    const Config config = read_config(config_file);
    const auto [mta_config, is_sendmail] = WhichMta(options.mta_config);

    Findings findings;
    examine_files(config_file, config, findings);
    examine_milter(config, findings);
    examine_store(config, findings);
    examine_sources(config, findings);
    examine_dns(config, findings);
    examine_feedback(config, findings);
    const std::vector<std::string> forbidden = examine_sidecar(config, findings);
    examine_shared_queue(config_file, config, findings);
    examine_web(config, findings);
    examine_hostname(config, findings);
    examine_dry_runs(config, findings);
    examine_first_weeks(config, findings);
    examine_coverage(config, findings);
    examine_mta_helper(config, findings);
    for (const Relay& relay : config.queue.relays)
        examine_relay(relay, std::ranges::count(forbidden, relay.name) > 0,
                      is_sendmail ? "sendmail" : "postfix --apply", findings);
    if (is_sendmail) {
        examine_sendmail(mta_config, config, findings);
        if (!options.test_recipient.empty()) send_test_mail(mta_config, config, options.test_recipient, findings);
    } else {
        const PostfixSite site(mta_config, config);
        examine_postfix(site, findings);
        if (!options.test_recipient.empty()) send_test_mail(site, options.test_recipient, findings);
    }
    return findings.list();
}

}  // namespace mailweir
