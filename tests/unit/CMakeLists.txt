find_package(Boost 1.81 CONFIG REQUIRED COMPONENTS unit_test_framework)
find_package(rapidcheck REQUIRED)

add_executable(unit_tests
    main.cpp
    fuzz_test.cpp
    common/address_test.cpp
    common/circuit_breaker_test.cpp
    common/mime_test.cpp
    common/record_test.cpp
    common/redis_connection_test.cpp
    common/redis_url_test.cpp
    common/smtp_test.cpp
    common/text_test.cpp
    common/units_test.cpp
    limiter/behaviour_test.cpp
    limiter/calendar_test.cpp
    limiter/earning_test.cpp
    limiter/honest_sender_test.cpp
    limiter/counter_journal_test.cpp
    limiter/counter_store_test.cpp
    limiter/directive_storage_test.cpp
    limiter/directives_test.cpp
    limiter/early_check_test.cpp
    limiter/failover_store_test.cpp
    limiter/freeze_test.cpp
    limiter/keys_test.cpp
    limiter/limiter_property_test.cpp
    limiter/packing_test.cpp
    limiter/pattern_test.cpp
    limiter/redis_store_test.cpp
    limiter/verdict_test.cpp
    delayq/approval_test.cpp
    delayq/backlog_test.cpp
    delayq/fairness_test.cpp
    delayq/forecast_test.cpp
    delayq/limiter_client_test.cpp
    delayq/local_schedule_test.cpp
    delayq/operator_test.cpp
    delayq/pacing_test.cpp
    delayq/recovery_test.cpp
    delayq/release_hours_test.cpp
    delayq/retry_test.cpp
    delayq/schedule_property_test.cpp
    delayq/shares_test.cpp
    delayq/spool_test.cpp
    delayq/totals_test.cpp
    delayq/turns_test.cpp
    simulation/simulation_test.cpp
    milter/steps_test.cpp
    config/config_test.cpp
    config/provider_settings_test.cpp
    config/source_settings_test.cpp
    sources/csv_test.cpp
    providers/file_follower_test.cpp
    mta/milter_list_test.cpp
    admin/arguments_test.cpp
    web/sessions_test.cpp
    ../fuzz/entry.cpp
    ../fuzz/parsers.cpp
)
target_link_libraries(unit_tests PRIVATE mailweir_web Boost::unit_test_framework rapidcheck)
target_compile_definitions(unit_tests PRIVATE MAILWEIR_CHECKOUT="${PROJECT_SOURCE_DIR}")
# Optimising the tests themselves would take longer than running them.
target_compile_options(unit_tests PRIVATE -O0)

add_test(NAME unit COMMAND unit_tests --report_level=short)
add_test(NAME shared_schedule COMMAND ${CMAKE_COMMAND} -E env MAILWEIR_TEST_SHARED_SCHEDULE=1
                                      $<TARGET_FILE:unit_tests> --report_level=short --run_test=@schedule)
set_tests_properties(unit shared_schedule PROPERTIES TIMEOUT 1800 ENVIRONMENT "RC_PARAMS=seed=1 max_success=300"
                     ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${PROJECT_SOURCE_DIR}/build/redis/usr/bin)
