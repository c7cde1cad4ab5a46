# All that the milter may use of the delay queue.
add_library(mailweir_spool STATIC
    spool/capture.cpp
    spool/envelope.cpp
    spool/file_line.cpp
    spool/quota.cpp
    spool/shared_sync.cpp
    spool/spool.cpp
    spool/spool_file.cpp
    spool/spool_name.cpp
    spool/spool_writer.cpp
)
target_link_libraries(mailweir_spool PUBLIC mailweir_limiter)

add_library(mailweir_delayq STATIC
    courier.cpp
    desk.cpp
    dispatcher.cpp
    file_remover.cpp
    freeze_watch.cpp
    intake.cpp
    limiter_link.cpp
    listing.cpp
    local_depot.cpp
    outcome.cpp
    outgoing.cpp
    queue.cpp
    relay_connection.cpp
    relay_health.cpp
    relay_probe.cpp
    report.cpp
    review.cpp
    selector.cpp
    timekeeper.cpp
    schedule/database.cpp
    schedule/decisions.cpp
    schedule/entry.cpp
    schedule/local_lines.cpp
    schedule/local_schedule.cpp
    schedule/local_schedule_file.cpp
    schedule/totals.cpp
    smtp/auth.cpp
    smtp/channel.cpp
    smtp/client.cpp
    smtp/commands.cpp
    smtp/data_encoder.cpp
    smtp/reply.cpp
)
target_link_libraries(mailweir_delayq PUBLIC mailweir_notice PRIVATE OpenSSL::Crypto SQLite::SQLite3)

add_subdirectory(notice)
add_subdirectory(shared)

add_library(mailweir_sidecar STATIC service/sidecar.cpp)
target_link_libraries(mailweir_sidecar PUBLIC mailweir_delayq mailweir_shared)
