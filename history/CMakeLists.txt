add_library(mailweir_history STATIC
    event_file.cpp
    history_event.cpp
    history_writer.cpp
    rule_report.cpp
    history_filter.cpp
    record_search.cpp
)
target_link_libraries(mailweir_history PUBLIC mailweir_maillog)
