// Prints the results of `mailweir setup` and `mailweir doctor` as text on standard output.
#pragma once

#include "mta/base/findings.hpp"
#include "mta/setup/setup.hpp"

namespace mailweir {

// Prints the command so that it can be pasted into a shell. A long one gets a line for each setting.
void print_shell_command(const Command& command);

// Prints the notes and the outcome as shell comments, to follow the commands.
void print_postfix_setup(const PostfixSetupResult& result, const SetupOptions& options);

void print_finding(const Finding& finding);

}  // namespace mailweir
