find_package(ZLIB REQUIRED)

add_library(mailweir_replay STATIC
    arrivals.cpp
    json_report.cpp
    log_file.cpp
    log_line.cpp
    log_text.cpp
    log_time.cpp
    merged_logs.cpp
    postfix_log.cpp
    progress.cpp
    queue_model.cpp
    replay.cpp
    sendmail_log.cpp
    simulation.cpp
    spread.cpp
    tally.cpp
    text_report.cpp
    turns.cpp
)
target_link_libraries(mailweir_replay PUBLIC mailweir_config PRIVATE ZLIB::ZLIB)
