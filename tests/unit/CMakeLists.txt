find_package(Boost 1.81 REQUIRED COMPONENTS unit_test_framework)
find_package(rapidcheck REQUIRED)

add_executable(unit_tests
    main.cpp
    address_test.cpp
    config_test.cpp
    counter_journal_test.cpp
    counter_store_test.cpp
    early_look_test.cpp
    fuzz_test.cpp
    keys_test.cpp
    limiter_property_test.cpp
    operator_test.cpp
    pacing_test.cpp
    record_test.cpp
    recovery_test.cpp
    redis_store_test.cpp
    redis_url_test.cpp
    replay_turns_test.cpp
    retry_test.cpp
    schedule_property_test.cpp
    smtp_test.cpp
    spool_test.cpp
    steps_test.cpp
    text_test.cpp
    totals_test.cpp
    units_test.cpp
    verdict_test.cpp
    ../fuzz/entry.cpp
    ../fuzz/parsers.cpp
)
target_link_libraries(unit_tests PRIVATE mailweir_replay Boost::unit_test_framework rapidcheck)
target_compile_definitions(unit_tests PRIVATE MAILWEIR_CHECKOUT="${PROJECT_SOURCE_DIR}")
# Optimising the tests themselves would take longer than running them.
target_compile_options(unit_tests PRIVATE -O0)

add_test(NAME unit COMMAND unit_tests --report_level=short)
add_test(NAME shared_schedule COMMAND ${CMAKE_COMMAND} -E env MAILWEIR_TEST_SHARED_SCHEDULE=1
                                      $<TARGET_FILE:unit_tests> --report_level=short --run_test=@schedule)
set_tests_properties(unit shared_schedule PROPERTIES TIMEOUT 600 ENVIRONMENT "RC_PARAMS=seed=1 max_success=300"
                     ENVIRONMENT_MODIFICATION PATH=path_list_prepend:${PROJECT_SOURCE_DIR}/build/redis/usr/bin)
