// print_command_list() prints each command with its options as JSON, for tools/write-reference. It is no promise to
// users. --help would not do, since its layout differs between the versions of CLI11.
#pragma once

#include <CLI/CLI.hpp>

namespace mailweir {

void print_command_list(const CLI::App& program);

}  // namespace mailweir
