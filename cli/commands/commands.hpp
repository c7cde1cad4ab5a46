// The commands of the program, in groups that each have a source file in this folder. A function here declares its
// group to CLI11, which runs the chosen command once the whole line is parsed. A command only turns its arguments into
// a request, makes the call, and prints the result: what it does is in admin/, daemon/, mta/ or replay/.
#pragma once

#include "cli/commands/options.hpp"

namespace mailweir {

void add_daemon_commands(CLI::App& program, Invocation& invocation);
void add_config_commands(CLI::App& program, Invocation& invocation);
void add_status_command(CLI::App& program, Invocation& invocation);
void add_queue_commands(CLI::App& program, Invocation& invocation);
void add_usage_commands(CLI::App& program, Invocation& invocation);
void add_directive_commands(CLI::App& program, Invocation& invocation);
void add_record_commands(CLI::App& program, Invocation& invocation);
void add_credential_commands(CLI::App& program, Invocation& invocation);
void add_source_commands(CLI::App& program, Invocation& invocation);
void add_replay_command(CLI::App& program, Invocation& invocation);
void add_learn_command(CLI::App& program, Invocation& invocation);
void add_mta_commands(CLI::App& program, Invocation& invocation);

}  // namespace mailweir
