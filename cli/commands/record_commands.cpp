// The commands on what has happened: history, trace, report and audit.

#include "admin/records/record_admin.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output.hpp"
#include "cli/terminal.hpp"
#include "cli/text/record_text.hpp"

namespace mailweir {
namespace {

// Returns the latest records, oldest first, as a log is read.
template <class Read>
auto latest_records(std::size_t most, Read read) {
    auto all = read(RecordSlice{"", most});
    std::set<std::string> warnings(all.warnings.begin(), all.warnings.end());
    while (!all.next.empty() && all.records.size() < most) {
        auto page = read(RecordSlice{all.next, most - all.records.size()});
        std::ranges::move(page.records, std::back_inserter(all.records));
        warnings.insert(page.warnings.begin(), page.warnings.end());
        all.next = page.next;
    }
    std::ranges::for_each(warnings, print_warning);
    if (!all.next.empty()) print_warning(fmt::format("these are the last {}; --lines shows more", most));
    std::ranges::reverse(all.records);
    return all.records;
}

// Has the command print the latest records that `find`, a method of RecordAdmin, gives for its parameters.
void add_search(CLI::App& command, const Invocation& invocation, const Parameters<RecordQuery>& parameters, auto find,
                auto print) {
    struct Arguments {
        RecordQuery query;
        std::size_t most = 100;
    };
    Arguments& arguments = run_with(command, Arguments(), [&invocation, find, print](const Arguments& given) {
        const RecordAdmin admin(invocation.admin());
        print_result(
            latest_records(given.most, [&](const RecordSlice& slice) { return (admin.*find)(given.query, slice); }),
            invocation.json, print);
    });
    add_parameters(command, parameters, arguments.query);
    add_argument(command, lines_argument(arguments.most, 1'000'000, "How many of the latest"),
                 [&](const ArgumentValues& values) { read_argument(values, arguments.most); });
}

void add_trace_command(CLI::App& program, Invocation& invocation) {
    struct Arguments {
        TraceRequest request;
        bool csv = false;
    };
    CLI::App& command = add_command(program, "trace", "Tell what has become of mail, for each recipient", invocation);
    Arguments& arguments = run_with(command, Arguments(), [&](Arguments given) {
        if (given.csv) given.request.most = TraceRequest::most_in_export;
        const Trace trace = TraceAdmin(invocation.admin()).trace(given.request);
        given.csv ? fmt::print("{}", trace_as_csv(trace)) : print_result(trace.fates, invocation.json, print_fates);
        std::ranges::for_each(trace.unknowns, print_warning);
        if (trace.fates.empty() || given.request.only_sent) std::ranges::for_each(trace.caveats, print_warning);
        if (trace.has_more)
            print_warning(fmt::format("these are the latest {}; --lines or --since shows others", trace.fates.size()));
    });
    add_parameters(command, trace_parameters(TraceRequest::most_in_export), arguments.request);
    command.add_flag("--csv", arguments.csv, "Print all as CSV, for a spreadsheet")->excludes("--json");
}

}  // namespace

void add_record_commands(CLI::App& program, Invocation& invocation) {
    add_trace_command(program, invocation);
    add_search(add_command(program, "history", "Show each event of mail, oldest first", invocation), invocation,
               history_parameters(), &RecordAdmin::history, print_history);

    run_with_parameters(
        add_command(program, "report", "Sum up whose mail each rule has stopped, or would have", invocation),
        report_parameters(), [&](const AskRuleReport& given) {
            print_result(RecordAdmin(invocation.admin()).report(given), invocation.json, [](const RuleReport& report) {
                for (const std::string& line : report_in_words(report)) fmt::print("{}\n", printable(line));
            });
        });

    add_search(add_command(program, "audit", "Show who has done what", invocation), invocation, audit_parameters(),
               &RecordAdmin::audit, print_audit);
}

}  // namespace mailweir
