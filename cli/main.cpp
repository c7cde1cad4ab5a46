// The command line's grammar, and exit codes.

#include <CLI/CLI.hpp>
#include <fmt/format.h>

#include "admin/json/json.hpp"
#include "admin/json/replay_json.hpp"
#include "admin/rule_description.hpp"
#include "cli/commands/options.hpp"
#include "cli/progress_line.hpp"
#include "cli/queue_commands.hpp"
#include "cli/reload.hpp"
#include "cli/status.hpp"
#include "cli/text/mta_text.hpp"
#include "cli/text/replay_text.hpp"
#include "common/base/failure.hpp"
#include "common/base/text.hpp"
#include "config/config.hpp"
#include "daemon/serve.hpp"
#include "mta/doctor/doctor.hpp"
#include "mta/doctor/test_mail.hpp"
#include "mta/setup/setup.hpp"
#include "replay/run/replay.hpp"

namespace mailweir {
namespace {

struct CommandLine : CommonOptions {
    bool by_key = false;
    Selection selection;
    ActionOptions action;
    std::string id;
    bool raw = false;
    SetupOptions setup;
    DoctorOptions doctor;
    bool nagios = false;
    int exit_code = EX_OK;
    replay::Options replay;

    [[nodiscard]] QueueCommands queue() const { return {read_state_dir(config), json}; }
};

std::string upper_case_id(std::string id) {
    for (char& c : id) c = static_cast<char>(std::toupper(static_cast<unsigned char>(c)));
    return id;
}

void add_selection(CLI::App& command, Selection& selection) {
    command.add_option("ID", selection.ids, "Messages, as queue list names them")
        ->transform(upper_case_id)
        ->type_name("");
    add_checked(command, "--key", "KEY", "Mail held for this key, such as user:alice@example.org",
                [&](const std::string& text) { selection.key = text; });
    add_checked(command, "--sender", "ADDRESS", "Mail from this address, @domain or glob; <> for bounces",
                [&](const std::string& text) { selection.sender = text; });
    add_checked(command, "--recipient", "ADDRESS", "The copies for this address, @domain or glob",
                [&](const std::string& text) { selection.recipient = text; });
    add_checked(command, "--rule", "NAME", "Mail held by this rule",
                [&](const std::string& text) { selection.rule = text; });
    add_checked(command, "--older-than", "DURATION", "Mail that arrived longer ago than this, such as 2h",
                [&](const std::string& text) { selection.older_than = parse_duration(text); });
}

void add_action(CLI::App& queue, const std::string& name, QueueAction verb, const std::string& summary,
                CommandLine& line) {
    CLI::App* command = add_report(queue, name, summary, line);
    add_selection(*command, line.selection);
    command->add_flag("--all", line.action.all, "All held mail")->excludes("ID");
    command->add_flag("-n,--dry-run", line.action.dry_run, "Only list what it would act on");
    command->add_flag("-y,--yes", line.action.yes, "Do not ask first");
    command->callback([&line, verb] { line.queue().act(verb, line.selection, line.action); });
}

void add_queue_commands(CLI::App& program, CommandLine& line) {
    CLI::App& queue = *program.add_subcommand("queue", "See and act on held mail")->require_subcommand(1);
    CLI::App* list = add_report(queue, "list", "List held mail, oldest first", line);
    add_selection(*list, line.selection);
    list->add_flag("--by-key", line.by_key, "Only sum it up, for each key that it is held for");
    list->callback([&] { line.queue().list(line.selection, line.by_key); });

    CLI::App* show = add_report(queue, "show", "Show a message's envelope, holds, attempts and headers", line);
    show->add_option("ID", line.id, "The message")->required()->transform(upper_case_id)->type_name("");
    show->add_flag("--raw", line.raw, "Print the message itself")->excludes("--json");
    show->callback([&] { line.queue().show(line.id, line.raw); });

    add_action(queue, "release", QueueAction::release, "Send mail now, whatever its holds and the limits", line);
    add_action(queue, "delete", QueueAction::remove, "Delete mail, and tell nobody", line);
    add_action(queue, "bounce", QueueAction::bounce, "Return mail to its sender, with its headers only", line);
    add_action(queue, "hold", QueueAction::hold, "Keep mail until it is released, deleted or bounced", line);
    add_report(queue, "flush", "End fixed holds and retry waits now; limits still apply", line)->callback([&] {
        line.queue().flush();
    });
    add_report(queue, "pause", "Stop all releases", line)->callback([&] { line.queue().set_paused(true); });
    add_report(queue, "resume", "Let releases go on", line)->callback([&] { line.queue().set_paused(false); });
}

void show_findings(const std::vector<Finding>& findings, bool json) {
    for (const Finding& finding : findings) {
        if (json)
            print_json({{"check", finding.check},
                        {"status", finding.status_name()},
                        {"detail", finding.detail},
                        {"mend", finding.mend}});
        else
            print_finding(finding);
    }
    const auto problems = std::ranges::count(findings, Finding::Status::problem, &Finding::status);
    if (problems > 0) throw Failure(EX_CONFIG, "found " + counted(static_cast<std::uint64_t>(problems), "problem"));
}

void add_mta_commands(CLI::App& program, CommandLine& line) {
    CLI::App& setup = *program.add_subcommand("setup", "Put mailweir into an MTA")->require_subcommand(1);
    CLI::App* postfix = setup.add_subcommand("postfix", "Print the changes that Postfix needs");
    postfix->add_flag("--apply", line.setup.apply, "Make them, and reload Postfix");
    postfix->add_flag("--undo", line.setup.undo, "Take them back, and reload Postfix")->excludes("--apply");
    postfix->add_flag("--all", line.setup.all, "With --undo: the listeners too, though mail is held")->needs("--undo");
    postfix->add_option("--mta-config", line.setup.mta_config, "The folder of another instance's main.cf")
        ->type_name("FOLDER");
    postfix->callback(
        [&] { print_postfix_setup(setup_postfix(line.config, line.setup, print_shell_command), line.setup); });
    CLI::App* sendmail = setup.add_subcommand("sendmail", "Print the lines for sendmail.mc");
    sendmail->add_option("--mta-config", line.setup.mta_config, "The sendmail.cf that is in use")->type_name("FILE");
    sendmail->callback([&] { fmt::print("{}", setup_sendmail(line.config, line.setup)); });
    for (CLI::App* command : {postfix, sendmail})
        command
            ->add_option_function<std::string>(
                "--on-failure", [&](const std::string& action) { line.setup.on_failure = action; },
                "What the MTA does with mail while the milter is down")
            ->transform(CLI::IsMember({"tempfail", "accept"}, CLI::ignore_case))
            ->type_name("ACTION");

    CLI::App* doctor = add_report(program, "doctor", "Check the MTA's settings, and say how to mend them", line);
    doctor->add_option("--mta-config", line.doctor.mta_config, "The folder of main.cf, or a sendmail.cf")
        ->type_name("PATH");
    add_checked(*doctor, "--test-mail", "ADDRESS", "Also send it one message that is held, and say where that went",
                [&](const std::string& text) { line.doctor.test_recipient = test_recipient(text); });
    doctor->callback([&] { show_findings(run_doctor(line.config, line.doctor), line.json); });
}

replay::Report replay_with_progress(const Path& config_file, const replay::Options& options) {
    ProgressLine line;
    return replay::replay_logs(config_file, options, [&](const replay::Progress& progress) {
        const auto& share = progress.share_read;
        line.show(fmt::format("Replaying: {}{}, at {}", share ? fmt::format("{:.0f}%, ", *share * 100) : "",
                              counted(progress.lines, "line"), rfc3339(progress.reached)));
    });
}

void add_replay_command(CLI::App& program, CommandLine& line) {
    CLI::App* replay = add_report(program, "replay", "Show what the rules would have done to the mail in logs", line);
    replay->add_option("MAILLOG", line.replay.logs, "Logs, plain or gzipped, in any order; - is standard input")
        ->required()
        ->type_name("FILE");
    replay->add_option("--top", line.replay.top, "How many keys to list for each rule")
        ->check(CLI::Range(0, 100'000).description(""))
        ->type_name("N")
        ->capture_default_str();
    replay->callback([&] {
        const replay::Report report = replay_with_progress(line.config, line.replay);
        line.json ? for_each_json_object(report, print_json) : print_report(report, line.replay.top);
    });
}

void add_commands(CLI::App& program, CommandLine& line) {
    program.add_subcommand("milter", "Run the milter")->callback([&] { serve(line.config, {.milter = true}); });
    program.add_subcommand("delayq", "Run the sidecar, which releases held mail")->callback([&] {
        serve(line.config, {.delayq = true});
    });
    program.add_subcommand("run", "Run both in one process")->callback([&] {
        serve(line.config, {.milter = true, .delayq = true});
    });
    add_report(program, "check", "Validate the config, and print each rule in plain words", line)->callback([&] {
        check_config(line.config, line.json);
    });
    add_report(program, "reload", "Apply the config and its lists to the running processes", line)->callback([&] {
        reload_config(line.config, line.json);
    });
    CLI::App* status =
        add_report(program, "status", "Show whether the processes, the store and the relays are up", line);
    status->add_flag("--nagios", line.nagios, "Print and exit as a monitoring plugin does")->excludes("--json");
    status->callback([&] {
        const StatusFormat format = line.json ? StatusFormat::json : StatusFormat::text;
        line.exit_code = show_status(line.config, line.nagios ? StatusFormat::nagios : format);
    });
    add_queue_commands(program, line);
    add_key_commands(program, line);
    add_replay_command(program, line);
    add_mta_commands(program, line);
}

int run_command(int count, char** arguments) {
    CommandLine line;
    CLI::App program("mailweir limits the rate of mail, and lets the excess out at the allowed pace.", "mailweir");
    program.require_subcommand(1)->fallthrough();
    program.set_version_flag("--version", "mailweir " MAILWEIR_VERSION);
    program.add_option("-c,--config", line.config, "The config file")->type_name("FILE")->capture_default_str();
    add_commands(program, line);
    try {
        program.parse(count, arguments);
    } catch (const CLI::Success& help) {
        return program.exit(help);
    } catch (const CLI::ParseError& error) {
        const std::vector<std::string> unknown = program.remaining(true);
        throw Failure(EX_USAGE,
                      fmt::format("{} (see --help)",
                                  unknown.empty() ? error.what() : "unknown argument " + in_quotes(unknown.front())));
    }
    if (std::fflush(stdout) != 0) throw_errno("write", "the output");
    return line.exit_code;
}

int exit_code_for(const std::exception& error) {
    if (const auto* failure = dynamic_cast<const Failure*>(&error)) return failure->exit_code();
    if (const auto* system = dynamic_cast<const std::system_error*>(&error))
        return system->code() == std::errc::permission_denied ? EX_NOPERM : EX_IOERR;
    return EX_SOFTWARE;
}

}  // namespace
}  // namespace mailweir

int main(int count, char** arguments) {
    try {
        return mailweir::run_command(count, arguments);
    } catch (const std::exception& error) {
        std::ignore = std::fflush(stdout);  // so that in a pipe, too, the error comes last
        std::cerr << "mailweir: " << mailweir::printable(error.what()) << '\n';
        return mailweir::exit_code_for(error);
    }
}
