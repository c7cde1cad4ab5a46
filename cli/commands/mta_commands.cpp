// The commands on the MTA itself: setup, doctor and mta-helper.
#include "admin/json/doctor_json.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output.hpp"
#include "cli/text/mta_text.hpp"
#include "mta/doctor/doctor.hpp"
#include "mta/doctor/test_mail.hpp"
#include "mta/helper/mta_helper.hpp"
#include "mta/setup/setup.hpp"

namespace mailweir {
namespace {

void add_on_failure(CLI::App& command, SetupOptions& options) {
    command
        .add_option_function<std::string>(
            "--on-failure", [&](const std::string& action) { options.on_failure = action; },
            "What the MTA does with mail while the milter is down: tempfail, by default, or accept")
        ->transform(CLI::IsMember({"tempfail", "accept"}, CLI::ignore_case))
        ->type_name("ACTION");
}

void add_setup_postfix(CLI::App& setup, Invocation& invocation) {
    CLI::App& command = *setup.add_subcommand("postfix", "Print the changes that Postfix needs");
    SetupOptions& options = run_with(command, SetupOptions(), [&](const SetupOptions& given) {
        const PostfixSetupResult result = setup_postfix(invocation.config_file, given, print_shell_command);
        std::ranges::for_each(result.obstacles, print_finding);
        if (!result.obstacles.empty())
            throw Failure(EX_CONFIG,
                          "an smtpd_proxy_filter hides logins from mailweir, so nothing was changed; mend that, and "
                          "run setup again");
        print_postfix_setup(result, given);
    });
    command.add_flag("--apply", options.apply, "Make them, and reload Postfix");
    command.add_flag("--undo", options.undo, "Take them back, and reload Postfix")->excludes("--apply");
    command.add_flag("--all", options.all, "With --undo: the listeners too, though mail is held")->needs("--undo");
    command.add_option("--mta-config", options.mta_config, "The folder of another instance's main.cf")
        ->type_name("FOLDER");
    add_on_failure(command, options);
}

void add_setup_sendmail(CLI::App& setup, Invocation& invocation) {
    CLI::App& command = *setup.add_subcommand("sendmail", "Print the lines for sendmail.mc");
    SetupOptions& options = run_with(command, SetupOptions(), [&](const SetupOptions& given) {
        fmt::print("{}", setup_sendmail(invocation.config_file, given));
    });
    command.add_option("--mta-config", options.mta_config, "The sendmail.cf that is in use")->type_name("FILE");
    add_on_failure(command, options);
}

void fail_if_any_problem(const std::vector<Finding>& findings) {
    const auto problems = std::ranges::count(findings, Finding::Status::problem, &Finding::status);
    if (problems > 0) throw Failure(EX_CONFIG, "found " + counted(static_cast<std::uint64_t>(problems), "problem"));
}

void add_doctor(CLI::App& program, Invocation& invocation) {
    CLI::App& command =
        add_command(program, "doctor", "Check the MTA's settings, and say how to mend them", invocation);
    DoctorOptions& options = run_with(command, DoctorOptions(), [&](const DoctorOptions& given) {
        const std::vector<Finding> findings = run_doctor(invocation.config_file, given);
        for (const Finding& finding : findings) print_result(finding, invocation.json, print_finding);
        fail_if_any_problem(findings);
    });
    command.add_option("--mta-config", options.mta_config, "The folder of main.cf, or a sendmail.cf")
        ->type_name("PATH");
    add_checked(command, "--test-mail", "ADDRESS", "Also send it one message that is held, and say where that went",
                [&](const std::string& text) { options.test_recipient = test_recipient(text); });
}

}  // namespace

void add_mta_commands(CLI::App& program, Invocation& invocation) {
    CLI::App& setup = *program.add_subcommand("setup", "Put mailweir into an MTA")->require_subcommand(1);
    add_setup_postfix(setup, invocation);
    add_setup_sendmail(setup, invocation);
    add_doctor(program, invocation);
    CLI::App& helper =
        *program.add_subcommand("mta-helper", "Answer one request on the MTA's queue; systemd runs this");
    helper
        .add_option("--mta-config", run_with(helper, std::string(), answer_as_mta_helper),
                    "The folder of main.cf, or a sendmail.cf")
        ->type_name("PATH");
}

}  // namespace mailweir
