// The commands that read mail logs: replay, which tries the rules on them, and learn.
#include <fmt/format.h>

#include "admin/json/replay_json.hpp"
#include "admin/keys/correspondent_admin.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output.hpp"
#include "cli/progress_line.hpp"
#include "cli/text/replay_text.hpp"
#include "common/base/text.hpp"
#include "replay/run/replay.hpp"
#include "replay/suggest/suggest.hpp"

namespace mailweir {
namespace {

struct ReplayArguments {
    replay::Options options;
    bool suggest = false;
};

// The line of progress is gone when this returns.
template <class Work>
auto with_progress(std::string_view label, Work work) {
    ProgressLine line;
    return work([&](const replay::Progress& progress) {
        const auto& share = progress.share_read;
        const bool is_reading = progress.step.empty();
        line.show(fmt::format("{}: {}{}at {}", is_reading ? label : progress.step,
                              share ? fmt::format("{:.0f}%, ", *share * 100) : "",
                              is_reading ? counted(progress.lines, "line") + ", " : "", rfc3339(progress.reached)));
    });
}

void run_replay(const Invocation& invocation, const replay::Options& options) {
    const replay::Report report = with_progress("Replaying", [&](const replay::OnProgress& on_progress) {
        return replay::replay_logs(invocation.config_file, options, on_progress);
    });
    if (invocation.json)
        replay::for_each_json_object(report, print_json);
    else
        replay::print_report(report, options.top);
}

void run_suggest(const Invocation& invocation, const replay::Options& options) {
    const replay::Suggestion suggestion = with_progress("Reading", [&](const replay::OnProgress& on_progress) {
        return replay::suggest_config(invocation.config_file, options, on_progress);
    });
    print_result(suggestion, invocation.json, [](const replay::Suggestion& made) { fmt::print("{}", made.config); });
}

void print_learnt(const LearnResult& result) {
    fmt::print("Learnt from {} of the {} that left.\n", result.learnt_from, counted(result.messages, "message"));
    if (result.earning_keys > 0) fmt::print("  Keys that earn more than a rule's floor: {}\n", result.earning_keys);
    if (result.too_old > 0) fmt::print("  Older than [correspondents] memory: {}\n", result.too_old);
    if (const std::uint64_t others = result.messages - result.too_old - result.learnt_from; others > 0)
        fmt::print("  Skipped, since no rule needs the correspondents of their senders: {}\n", others);
}

void run_learn(const Invocation& invocation, const replay::Options& options) {
    const auto result = with_progress("Learning", [&](const replay::OnProgress& on_progress) {
        return CorrespondentAdmin(invocation.admin()).learn(invocation.config_file, options, on_progress);
    });
    print_result(result, invocation.json, print_learnt);
}

void add_log_options(CLI::App& command, replay::Options& options) {
    command.add_option("MAILLOG", options.logs, "Logs, plain or compressed, in any order; - is standard input")
        ->required()
        ->type_name("FILE");
    command.add_option("--bcc", options.copies, "Leave out a recipient that the MTA adds, as with always_bcc")
        ->allow_extra_args(false)
        ->type_name("ADDRESS");
    command
        .add_option("--written", options.written,
                    "When logs without years were last written, if not as their files say")
        ->type_name("YYYY-MM-DD");
}

}  // namespace

void add_replay_command(CLI::App& program, Invocation& invocation) {
    CLI::App& command =
        add_command(program, "replay", "Show what the rules would have done to the mail in logs", invocation);
    auto& arguments = run_with(command, ReplayArguments(), [&](const ReplayArguments& given) {
        (given.suggest ? run_suggest : run_replay)(invocation, given.options);
    });
    add_log_options(command, arguments.options);
    command.add_option("--top", arguments.options.top, "How many keys to list for each rule")
        ->check(CLI::Range(0, 100'000).description(""))
        ->type_name("N")
        ->capture_default_str();
    command.add_flag("--suggest", arguments.suggest, "Print rules that suit this mail, and what they would do")
        ->excludes("--top");
}

void add_learn_command(CLI::App& program, Invocation& invocation) {
    CLI::App& command = add_command(
        program, "learn", "Learn from logs whom each login has written to, and what each key has earned", invocation);
    add_log_options(command,
                    run_with(command, replay::Options(), [&](const auto& given) { run_learn(invocation, given); }));
}

}  // namespace mailweir
