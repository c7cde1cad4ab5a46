add_executable(mailweir
    check.cpp
    key_commands.cpp
    key_grammar.cpp
    key_summary.cpp
    main.cpp
    progress_line.cpp
    queue_commands.cpp
    reload.cpp
    replay_json.cpp
    status.cpp
    status_json.cpp
    text/key_text.cpp
    text/mta_text.cpp
    text/queue_text.cpp
    text/replay_text.cpp
    text/status_text.cpp
)
target_compile_definitions(mailweir PRIVATE MAILWEIR_VERSION="${PROJECT_VERSION}")
target_link_libraries(mailweir PRIVATE mailweir_daemon mailweir_mta mailweir_replay CLI11::CLI11)
set_target_properties(mailweir PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
