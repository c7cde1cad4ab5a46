#include "cli/text/mta_text.hpp"

#include <fmt/format.h>

#include "common/base/text.hpp"

namespace mailweir {

void print_shell_command(const Command& command) {
    const std::string line = shell_words(command);
    if (line.size() <= 100) return fmt::print("{}\n", printable(line));
    std::string_view lead;
    for (const std::string& word : command) {
        fmt::print("{}{}", word.find('=') == std::string::npos ? lead : " \\\n    ", printable(shell_words({word})));
        lead = " ";
    }
    fmt::print("\n");
}

void print_postfix_setup(const PostfixSetupResult& result, const SetupOptions& options) {
    for (const std::string& note : result.notes) fmt::print("# {}\n", printable(note));
    if (!result.has_changes)
        fmt::print("# There is nothing to change.\n");
    else if (options.undo)
        fmt::print("# Postfix no longer asks mailweir.\n");
    else if (options.apply && !result.sees_all_mail)
        fmt::print("# mailweir is set up, but does not see all mail. Check it with: mailweir doctor\n");
    else
        fmt::print("# {}\n",
                   options.apply ? "Done. Check it with: mailweir doctor" : "To run these commands, add --apply.");
}

void print_finding(const Finding& finding) {
    fmt::print("{:<8} {}\n", finding.status_name(), printable(finding.detail));
    if (finding.mend.empty()) return;
    std::string_view lead = "To mend: ";
    for (const std::string_view line : split(finding.mend, '\n'))
        fmt::print("{:<8} {}{}\n", "", std::exchange(lead, ""), printable(line));
}

}  // namespace mailweir
