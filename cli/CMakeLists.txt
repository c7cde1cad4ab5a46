add_executable(mailweir
    ../admin/admin_service.cpp
    ../admin/admin_service_keys.cpp
    ../admin/admin_service_queue.cpp
    ../admin/json/replay_json.cpp
    ../admin/json/status_json.cpp
    ../admin/key_summary.cpp
    ../admin/rule_description.cpp
    main.cpp
    progress_line.cpp
    commands/key_commands.cpp
    commands/status_command.cpp
    text/key_text.cpp
    text/mta_text.cpp
    text/queue_text.cpp
    text/replay_text.cpp
    text/status_text.cpp
)
target_compile_definitions(mailweir PRIVATE MAILWEIR_VERSION="${PROJECT_VERSION}")
target_link_libraries(mailweir PRIVATE mailweir_daemon mailweir_mta mailweir_replay CLI11::CLI11)
set_target_properties(mailweir PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
