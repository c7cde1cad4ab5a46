add_library(mailweir_config STATIC
    config/condition_reader.cpp
    config/config.cpp
    config/notify_reader.cpp
    config/log_reader.cpp
    config/metrics_reader.cpp
    config/relay_reader.cpp
    config/rule_reader.cpp
    config/shared_reader.cpp
    config/store_reader.cpp
    config/table.cpp
)
target_link_libraries(mailweir_config PUBLIC mailweir_sidecar mailweir_milter PRIVATE tomlplusplus::tomlplusplus)

add_library(mailweir_mta STATIC
    mta/access.cpp
    mta/doctor.cpp
    mta/milter_list.cpp
    mta/milter_probe.cpp
    mta/postfix.cpp
    mta/postfix_doctor.cpp
    mta/postfix_limits.cpp
    mta/postfix_plan.cpp
    mta/postfix_site.cpp
    mta/postfix_table.cpp
    mta/program.cpp
    mta/restrictions.cpp
    mta/same_port.cpp
    mta/sendmail_cf.cpp
    mta/sendmail_doctor.cpp
    mta/sendmail_setup.cpp
    mta/setup.cpp
    mta/test_mail.cpp
    mta/twin.cpp
    mta/twin_doctor.cpp
    mta/twin_tables.cpp
)
target_link_libraries(mailweir_mta PUBLIC mailweir_config)

add_subdirectory(replay)

add_executable(mailweir
    check.cpp
    key_commands.cpp
    key_grammar.cpp
    key_output.cpp
    key_summary.cpp
    main.cpp
    queue_commands.cpp
    queue_output.cpp
    reload.cpp
    serve.cpp
    status.cpp
    status_json.cpp
    status_text.cpp
)
target_compile_definitions(mailweir PRIVATE MAILWEIR_VERSION="${PROJECT_VERSION}")
target_link_libraries(mailweir PRIVATE mailweir_config mailweir_health mailweir_mta mailweir_replay CLI11::CLI11
                                       PkgConfig::systemd)
set_target_properties(mailweir PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})
