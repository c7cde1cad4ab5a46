// The commands on what has happened: history, report and audit.

#include "admin/records/record_admin.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output.hpp"
#include "cli/terminal.hpp"
#include "cli/text/record_text.hpp"

namespace mailweir {
namespace {

struct RecordArguments {
    std::string who;
    std::size_t most = 100;
};

// Returns the latest records, oldest first, as a log is read.
template <class Read>
auto latest_records(std::size_t most, Read read) {
    auto all = read(EventSlice{0, most});
    while (all.next != 0 && all.records.size() < most) {
        auto page = read(EventSlice{all.next, most - all.records.size()});
        std::ranges::move(page.records, std::back_inserter(all.records));
        all.next = page.next;
    }
    for (const std::string& warning : all.warnings) print_warning(warning);
    if (all.next != 0) print_warning(fmt::format("these are the last {}; --lines shows more", most));
    std::ranges::reverse(all.records);
    return all.records;
}

void add_lines(CLI::App& command, std::size_t& most) {
    command.add_option("-n,--lines", most, "How many of the latest")
        ->check(CLI::Range(1, 1'000'000))
        ->type_name("NUMBER")
        ->capture_default_str();
}

}  // namespace

void add_record_commands(CLI::App& program, Invocation& invocation) {
    CLI::App& history =
        add_command(program, "history", "Show what has become of mail that was held or refused", invocation);
    RecordArguments& arguments = run_with(history, RecordArguments(), [&](const RecordArguments& given) {
        const RecordAdmin admin(invocation.admin());
        print_result(
            latest_records(given.most, [&](const EventSlice& slice) { return admin.history(given.who, slice); }),
            invocation.json, print_history);
    });
    add_checked(history, "WHO-OR-ID", "", "A login, an address, a pattern, or an ID of mailweir's or the MTA's",
                [&](const std::string& text) { arguments.who = text; });
    add_lines(history, arguments.most);

    run_with_parameters(
        add_command(program, "report", "Sum up whose mail each rule has stopped, or would have", invocation),
        report_parameters(), [&](const AskRuleReport& given) {
            print_result(RecordAdmin(invocation.admin()).report(given), invocation.json, [](const RuleReport& report) {
                for (const std::string& line : report_in_words(report)) fmt::print("{}\n", printable(line));
            });
        });

    CLI::App& audit = add_command(program, "audit", "Show who has done what", invocation);
    add_lines(audit, run_with(audit, RecordArguments(), [&](const RecordArguments& given) {
                         const RecordAdmin admin(invocation.admin());
                         print_result(
                             latest_records(given.most, [&](const EventSlice& slice) { return admin.audit(slice); }),
                             invocation.json, print_audit);
                     }).most);
}

}  // namespace mailweir
