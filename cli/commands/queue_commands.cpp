// The commands on held mail: `mailweir why`, and those under `mailweir queue`.
#include "admin/queue/queue_admin.hpp"
#include "admin/queue/why_admin.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output.hpp"
#include "cli/page_reporter.hpp"
#include "cli/terminal.hpp"
#include "cli/text/queue_text.hpp"

namespace mailweir {
namespace {

struct ListArguments {
    Selection selection;
    bool only_by_key = false;
    std::optional<GroupBy> group_by;
};

struct ShowArguments {
    std::string id;
    bool raw = false;
};

struct ActionArguments {
    QueueActionRequest request;
    bool yes = false;
};

void warn_of_pause() {
    fmt::print(stderr, "mailweir: the queue is paused; nothing leaves until: mailweir queue resume\n");
}

// A script that goes on to a thaw must stop here.
void require_all_nodes(const std::vector<SilentNode>& silent) {
    if (!silent.empty())
        throw Failure(EX_TEMPFAIL, fmt::format("that is not complete ({}): repeat it when the node is back",
                                               silent.front().failure.what()));
}

void run_pause(const Invocation& invocation, bool paused) {
    const PauseResult result = QueueAdmin(invocation.admin()).set_paused(paused);
    print_result(result, invocation.json, print_pause_result);
    require_all_nodes(result.silent);
}

void run_queue_groups(const Invocation& invocation, const ListArguments& arguments) {
    PageReporter reporter;
    const QueueListResult result =
        QueueAdmin(invocation.admin())
            .list_mail({.selection = arguments.selection, .group_by = arguments.group_by},
                       reporter.handler(action_label(QueueAction::list), [](const Listing&) {}));
    print_result(result.groups, invocation.json, print_groups);
    if (!invocation.json) print_list_total(result, arguments.selection);
}

void run_queue_list(const Invocation& invocation, const ListArguments& arguments) {
    if (arguments.group_by) return run_queue_groups(invocation, arguments);
    constexpr std::size_t keys_after_a_list = 10;
    bool has_table = false;
    const auto print_mail = [&](const Listing& mail) {
        if (arguments.only_by_key) return;
        if (!invocation.json && !std::exchange(has_table, true)) print_mail_heading();
        print_result(mail, invocation.json, print_mail_row);
    };
    PageReporter reporter;
    const QueueListResult result =
        QueueAdmin(invocation.admin())
            .list_mail({.selection = arguments.selection,
                        .sum_by_key = arguments.only_by_key || !invocation.json,
                        .has_outlooks = !arguments.only_by_key},
                       reporter.handler(arguments.only_by_key ? action_label(QueueAction::list) : "", print_mail));

    if (invocation.json) return print_json_of(result.by_key);
    if (has_table) fmt::print("\n");
    print_key_totals(result.by_key, arguments.only_by_key ? SIZE_MAX : keys_after_a_list);
    print_list_total(result, arguments.selection);
    if (result.paused) warn_of_pause();
}

void run_queue_show(const Invocation& invocation, const ShowArguments& arguments) {
    if (arguments.raw)
        QueueAdmin(invocation.admin()).read_message(arguments.id, print_raw_piece);
    else
        print_result(QueueAdmin(invocation.admin()).show_message(arguments.id), invocation.json, print_message_details);
}

void print_touched_mail(const Listing& mail, const QueueActionRequest& request, bool json) {
    if (request.failed_to_bounce(mail))
        fmt::print(stderr, "mailweir: {} stays, as failed: {}\n", mail.id, printable(mail.reason));
    if (request.action == QueueAction::restore && !mail.reason.empty()) print_warning(mail.id + ": " + mail.reason);
    if (json)
        print_json(json_of(TouchedMail{mail, request.action, request.dry_run}));
    else if (request.dry_run)
        print_mail_row(mail);
}

void run_queue_action(const Invocation& invocation, const ActionArguments& arguments) {
    const QueueAdmin admin(invocation.admin());
    QueueActionRequest request = arguments.request;
    PageReporter reporter;
    const bool must_ask = request.selection.ids.empty() && !arguments.yes && !request.dry_run;
    if (must_ask || request.needs_preview()) {
        const QueuePreview preview =
            admin.preview_action(request, reporter.handler(action_label(QueueAction::list), [](const Listing&) {}));
        if (must_ask && preview.totals.messages > 0)
            confirm(fmt::format("{} {}", command_name(request.action), counted(preview.totals.messages, "message")),
                    notes_on_action(preview.totals, request));
        request.within = preview.count;
        request.selection.as_of = preview.as_of;
    }

    const std::string_view label = invocation.json || request.dry_run ? "" : action_label(request.action);
    const auto print_mail = [&](const Listing& mail) { print_touched_mail(mail, request, invocation.json); };
    const QueueActionResult result = admin.act_on_mail(request, reporter.handler(label, print_mail));
    if (invocation.json)
        std::ranges::for_each(notes_on_other_mail(result.totals), print_warning);
    else
        print_action_total(result, request);
    if (result.waits_for_resume) warn_of_pause();
    require_all_nodes(result.silent);
}

void add_selection(CLI::App& command, Selection& selection) {
    add_parameters(command, selectors(), selection);
    command.add_flag_callback(
               "--unknown", [&] { selection.known = false; }, "The copies for strangers")
        ->excludes("--known")
        ->disable_flag_override();
}

void add_queue_list(CLI::App& queue, Invocation& invocation) {
    CLI::App& command = add_command(queue, "list", "List held mail, oldest first", invocation);
    auto& arguments = run_with(command, ListArguments(), [&](const auto& given) { run_queue_list(invocation, given); });
    add_selection(command, arguments.selection);
    command.add_flag("--by-key", arguments.only_by_key, "Only sum it up, for each key that it is held for");
    add_checked(command, "--group-by", "WHAT",
                "Only sum it up, by subject, user, client, sender, recipient_domain, hour or header:NAME",
                [&](const std::string& text) { arguments.group_by = parse_group_by(text); })
        ->excludes("--by-key");
}

void add_queue_show(CLI::App& queue, Invocation& invocation) {
    CLI::App& command =
        add_command(queue, "show", "Show a message's envelope, holds, attempts and headers", invocation);
    auto& arguments = run_with(command, ShowArguments(), [&](const auto& given) { run_queue_show(invocation, given); });
    command.add_option("ID", arguments.id, "The message")->required()->transform(normal_message_id)->type_name("");
    command.add_flag("--raw", arguments.raw, "Print the message itself")->excludes("--json");
}

void add_queue_action(CLI::App& queue, QueueAction action, const std::string& summary, Invocation& invocation) {
    CLI::App& command = add_command(queue, std::string(command_name(action)), summary, invocation);
    auto& arguments = run_with(command, ActionArguments{.request = {.action = action}},
                               [&](const auto& given) { run_queue_action(invocation, given); });
    add_selection(command, arguments.request.selection);
    command.add_flag("--all", arguments.request.all, "All held mail")->excludes("ID");
    command.add_flag("-n,--dry-run", arguments.request.dry_run, "Only list what it would act on");
    command.add_flag("-y,--yes", arguments.yes, "Do not ask first");
    if (action == QueueAction::remove)
        command.add_flag("--purge", arguments.request.purges, "Destroy it at once, and keep nothing to restore");
}

}  // namespace

void add_queue_commands(CLI::App& program, Invocation& invocation) {
    run_with_parameters(
        add_command(program, "why", "Tell why held mail is late, when it will leave, and what would free it",
                    invocation),
        why_parameters(), [&invocation](const WhyRequest& given) {
            print_result(WhyAdmin(invocation.admin()).why(given), invocation.json,
                         [&](const std::vector<DelayReport>& reports) { print_delays(reports, given.who); });
        });
    CLI::App& queue = *program.add_subcommand("queue", "See and act on held mail")->require_subcommand(1);
    add_queue_list(queue, invocation);
    add_queue_show(queue, invocation);
    add_queue_action(queue, QueueAction::release, "Send mail now, whatever its holds and the limits", invocation);
    add_queue_action(queue, QueueAction::remove, "Delete mail, and tell nobody", invocation);
    add_queue_action(queue, QueueAction::restore, "Bring deleted mail back, as manual", invocation);
    add_queue_action(queue, QueueAction::bounce, "Return mail to its sender, with its headers only", invocation);
    add_queue_action(queue, QueueAction::hold, "Keep mail until it is released, deleted or bounced", invocation);
    add_command(queue, "flush", "End fixed holds and retry waits now; limits still apply", invocation).callback([&] {
        run_queue_action(invocation, {.request = {.action = QueueAction::flush, .all = true}, .yes = true});
    });
    add_command(queue, "pause", "Stop all releases", invocation).callback([&] { run_pause(invocation, true); });
    add_command(queue, "resume", "Let releases go on", invocation).callback([&] { run_pause(invocation, false); });
}

}  // namespace mailweir
