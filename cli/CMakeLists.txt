add_executable(mailweir
    command_list.cpp
    main.cpp
    page_reporter.cpp
    progress_line.cpp
    terminal.cpp
    commands/config_commands.cpp
    commands/credential_commands.cpp
    commands/daemon_commands.cpp
    commands/directive_commands.cpp
    commands/log_commands.cpp
    commands/mta_commands.cpp
    commands/options.cpp
    commands/queue_commands.cpp
    commands/record_commands.cpp
    commands/source_commands.cpp
    commands/status_command.cpp
    commands/usage_commands.cpp
    text/config_text.cpp
    text/mta_text.cpp
    text/queue_text.cpp
    text/record_text.cpp
    text/replay_text.cpp
    text/source_text.cpp
    text/status_text.cpp
)
target_compile_definitions(mailweir PRIVATE MAILWEIR_VERSION="${PROJECT_VERSION}")
target_link_libraries(mailweir PRIVATE mailweir_admin mailweir_daemon CLI11::CLI11)
set_target_properties(mailweir PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
