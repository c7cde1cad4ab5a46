// Runs another program, such as postconf, waits for it to end, and returns what it has printed. No shell is involved,
// so arguments need no quoting. There is no time limit.
#pragma once

#include <string>
#include <vector>

namespace mailweir {

// A program, found in PATH or /usr/sbin, and its arguments.
using Command = std::vector<std::string>;

struct CommandResult {
    bool succeeded = false;
    std::string output;
    std::string errors;
};

// Throws Failure if there is no such program.
CommandResult run_program(Command command, std::string_view input = "");
// Throws Failure, with the program's own words, unless it succeeds.
std::string output_of(const Command& command, std::string_view input = "");

// As it would be typed into a shell.
std::string shell_words(const Command& command);

}  // namespace mailweir
