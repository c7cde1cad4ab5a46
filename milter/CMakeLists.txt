add_library(mailweir_milter STATIC
    session/activity_book.cpp
    session/coverage_book.cpp
    session/evidence_book.cpp
    session/milter_stats.cpp
    session/notice_triggers.cpp
    session/provider_search.cpp
    session/received.cpp
    session/targets.cpp
    session/test_mail_watch.cpp
    session/transaction.cpp
    protocol/callbacks.cpp
    protocol/in_flight.cpp
    protocol/listener.cpp
    protocol/macros.cpp
    protocol/steps.cpp
    service/counter_backend.cpp
    service/directive_saver.cpp
    service/generation_file.cpp
    service/milter.cpp
)
target_link_libraries(mailweir_milter PUBLIC mailweir_delayq mailweir_sources mailweir_providers mailweir_nodes PRIVATE PkgConfig::milter)
