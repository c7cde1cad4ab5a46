// The commands on sources, which are all under `mailweir source`.
#include <iostream>
#include <iterator>

#include "admin/sources/source_admin.hpp"
#include "cli/commands/commands.hpp"
#include "cli/output.hpp"
#include "cli/text/source_text.hpp"
#include "sources/readers/readers.hpp"

namespace mailweir {
namespace {

void add_source_name(CLI::App& command, std::string& name) {
    command.add_option("NAME", name, "The source's name")->required()->type_name("");
}

}  // namespace

void add_source_commands(CLI::App& program, Invocation& invocation) {
    CLI::App& source =
        *program.add_subcommand("source", "See and read the sources of limits and lists")->require_subcommand(1);
    add_command(source, "list", "List the sources, with their age and their bad rows", invocation).callback([&] {
        print_result(SourceAdmin(invocation.admin()).sources(), invocation.json, print_sources);
    });

    CLI::App& show = add_command(source, "show", "Print the rows of a source that are in force", invocation);
    add_source_name(show, run_with(show, std::string(), [&](const std::string& name) {
                        const SourceTable table = SourceAdmin(invocation.admin()).source_table(name);
                        invocation.json ? for_each_json_row(table, print_json) : print_source_rows(table);
                    }));

    CLI::App& refresh = add_command(source, "refresh", "Read a source now", invocation);
    RefreshSource& request = run_with(refresh, RefreshSource(), [&](const RefreshSource& given) {
        const std::vector<SourceStatus> status{SourceAdmin(invocation.admin()).refresh_source(given)};
        print_result(status, invocation.json, print_sources);
        if (!status.front().trouble.empty()) invocation.exit_code = EX_TEMPFAIL;
    });
    add_source_name(refresh, request.source);
    refresh.add_flag("--allow-empty", request.takes_empty, "Take it even if it is suddenly empty");

    // This is for the milter, which has each read done by a process that it can kill.
    source.add_subcommand("read")->group("")->callback(
        [] { fmt::print("{}", answer_as_child(std::string(std::istreambuf_iterator<char>(std::cin), {}))); });
}

}  // namespace mailweir
