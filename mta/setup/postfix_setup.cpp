#include <fcntl.h>
#include <pwd.h>
#include <sys/stat.h>
#include <sysexits.h>
#include <unistd.h>

#include <thread>

#include <fmt/format.h>

#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "common/smtp/probe.hpp"
#include "mta/base/log_access.hpp"
#include "mta/postfix/postfix_plan.hpp"
#include "mta/postfix/proxy_filter.hpp"
#include "mta/setup/setup.hpp"
#include "spool/spool.hpp"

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

std::vector<Command> commands_for(const Postfix& postfix, const PostfixPlan& plan) {
    std::vector<Command> commands;
    if (plan.edits.empty()) return commands;
    // postconf would join what it adds to a last line that has no line end.
    for (const Path& file : {postfix.main_cf(), postfix.master_cf()})
        if (const std::string text = read_file(file); !text.empty() && !text.ends_with('\n'))
            commands.push_back({"sed", "-i", "$a\\", file});
    for (const Command& edit : plan.edits) commands.push_back(postfix.command("postconf", edit));
    return commands;
}

// All or nothing: a Postfix that is left half changed would pick that up at its next reload.
void apply_edits(const Postfix& postfix, const std::vector<Command>& commands) {
    const std::array files{postfix.main_cf(), postfix.master_cf()};
    const std::array before{read_file(files[0]), read_file(files[1])};
    try {
        for (const Command& command : commands) output_of(command);
    } catch (const Failure& failure) {
        for (std::size_t i = 0; i < files.size(); ++i) File(files.at(i), O_WRONLY | O_TRUNC).write(before.at(i));
        throw Failure(failure.exit_code(), fmt::format("{}; nothing was changed", failure.what()));
    }
}

// A reload returns before Postfix has done it. Mail that is released meanwhile would miss its twin.
void wait_for_twins(const PostfixSite& site) {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(10);
    for (const PostfixService* twin : site.with_role(PostfixSite::Role::twin))
        while (twin->daemon == "smtpd" && !site.trouble_with(*twin).empty() &&
               std::chrono::steady_clock::now() < deadline)
            std::this_thread::sleep_for(std::chrono::milliseconds(100));
}

void give_access_to_log(const Config& config, bool applies, const std::function<void(const Command&)>& on_command,
                        PostfixSetupResult& result) {
    if (::geteuid() != 0) return;
    const LogAccess access = log_access_for(config);
    for (const Command& command : access.commands) {
        on_command(command);
        if (applies) output_of(command);
        result.has_changes = true;
    }
    if (!access.advice.empty()) result.notes.push_back("For [feedback], " + access.advice);
}

// Postfix leaves the socket of a service that it no longer has.
void remove_old_sockets(const Postfix& before, const Postfix& after) {
    for (const PostfixService& service : before.services())
        if (service.type == "unix" && after.unix_service(service.name) == nullptr)
            std::filesystem::remove(before.queue_directory() / "public" / service.name);
}

// Limits on logins are what most sites come for, so a setup that leaves them without effect is not made.
std::vector<Finding> obstacles_among(const std::vector<ProxiedService>& proxied) {
    std::vector<Finding> obstacles;
    for (const ProxiedService& one : proxied)
        if (one.takes_logins) obstacles.push_back({"bypass", Finding::Status::problem, one.effect, one.mend});
    return obstacles;
}

PostfixSetupResult result_of(const PostfixPlan& plan, const std::vector<ProxiedService>& proxied) {
    PostfixSetupResult result{!plan.edits.empty(), plan.notes, proxied.empty()};
    for (const ProxiedService& one : proxied) result.notes.push_back(one.effect + '.');
    return result;
}

void require_sound_options(const Postfix& postfix) {
    if (const std::string trouble = postfix.misread_option(); !trouble.empty())
        throw Failure(EX_CONFIG, trouble + ": put a blank after the -o");
}

void reload_postfix(const Postfix& postfix, bool acts, const std::function<void(const Command&)>& on_command) {
    const Command reload = postfix.command("postfix", {"reload"});
    on_command(reload);
    if (acts) output_of(reload);
}

void require_running_milter(const Config& config) {
    if (const std::string trouble = connection_trouble(config.listener.socket); !trouble.empty())
        throw Failure(EX_UNAVAILABLE,
                      fmt::format("the milter is not running, and Postfix would refuse all mail without it ({}); start "
                                  "it first: systemctl start mailweir-milter",
                                  trouble));
}

}  // namespace

PostfixSetupResult setup_postfix(const Path& config_file, const SetupOptions& options,
                                 const std::function<void(const Command&)>& on_command) {
    const bool acts = options.apply || options.undo;
    if (acts && ::geteuid() != 0) throw Failure(EX_NOPERM, "only root can change Postfix: run this with sudo");
    const Config config = options.undo ? read_mta_wiring(config_file) : read_config(config_file);
    const PostfixSite site(options.mta_config, config);
    const Postfix& postfix = site.postfix();
    if (!options.undo) require_sound_options(postfix);
    const std::vector<ProxiedService> proxied = options.undo ? std::vector<ProxiedService>() : proxied_ways_in(site);
    if (std::vector<Finding> obstacles = obstacles_among(proxied); !obstacles.empty())
        return {.obstacles = std::move(obstacles)};
    const bool keeps_listeners = acts && !options.all && holds_mail(config.state);
    const PostfixPlan plan =
        options.undo ? plan_to_remove(site, keeps_listeners) : plan_to_add(site, options.on_failure, keeps_listeners);
    const bool is_running = acts && run_program(postfix.command("postfix", {"status"})).succeeded;
    if (options.apply) make_socket_folder(postfix, config);
    if (options.apply && is_running && !plan.edits.empty()) require_running_milter(config);

    const std::vector<Command> commands = commands_for(postfix, plan);
    for (const Command& command : commands) on_command(command);
    if (acts) apply_edits(postfix, commands);
    if (!plan.edits.empty() && (is_running || !acts)) reload_postfix(postfix, acts, on_command);
    if (acts && !plan.edits.empty()) {
        const PostfixSite changed(options.mta_config, config);
        remove_old_sockets(postfix, changed.postfix());
        if (is_running && options.apply) wait_for_twins(changed);
    }
    PostfixSetupResult result = result_of(plan, proxied);
    if (!options.undo) give_access_to_log(config, options.apply, on_command, result);
    return result;
}

}  // namespace mailweir
