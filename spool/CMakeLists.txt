add_library(mailweir_spool STATIC
    attempt_file.cpp
    capture.cpp
    envelope.cpp
    oldest_files.cpp
    passed_log.cpp
    quota.cpp
    shared_sync.cpp
    shares.cpp
    spool.cpp
    spool_file.cpp
    spool_name.cpp
    spool_writer.cpp
)
target_link_libraries(mailweir_spool PUBLIC mailweir_limiter)
