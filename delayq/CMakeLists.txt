add_library(mailweir_delayq STATIC
    model/entry.cpp
    model/report_address.cpp
    model/signature.cpp
    model/tags.cpp
    model/totals.cpp
    protocol/groups.cpp
    scheduler/backlog_watch.cpp
    scheduler/change_tracker.cpp
    scheduler/fair_shares.cpp
    scheduler/freeze_watch.cpp
    scheduler/hours_watch.cpp
    scheduler/limiter_client.cpp
    scheduler/queue.cpp
    scheduler/queue_threads.cpp
    scheduler/rescan.cpp
    scheduler/schedule_index.cpp
    scheduler/timers.cpp
    scheduler/wait_queue.cpp
    scheduler/wait_store.cpp
    delivery/dispatcher.cpp
    delivery/outcome.cpp
    delivery/outgoing.cpp
    delivery/put_back.cpp
    delivery/relay_connection.cpp
    delivery/relay_health.cpp
    delivery/relay_pool.cpp
    delivery/relay_pools.cpp
    delivery/report.cpp
    delivery/transfer.cpp
    forecast/forecast.cpp
    forecast/lines.cpp
    forecast/queue_sample.cpp
    forecast/related_mail.cpp
    forecast/run_ahead.cpp
    forecast/scratch_store.cpp
    backend/local/decisions.cpp
    backend/local/file_remover.cpp
    backend/local/local_backend.cpp
    backend/local/local_intake.cpp
    backend/local/local_message_store.cpp
    backend/local/local_schedule.cpp
    backend/local/local_schedule_file.cpp
    backend/local/schedule_table.cpp
)
target_link_libraries(mailweir_delayq PUBLIC mailweir_notify mailweir_maillog absl::btree)

add_library(mailweir_sidecar STATIC
    backend/shared/compression.cpp
    backend/shared/schedule_copy.cpp
    backend/shared/schedule_script.cpp
    backend/shared/shared_backend.cpp
    backend/shared/shared_connection.cpp
    backend/shared/shared_context.cpp
    backend/shared/shared_intake.cpp
    backend/shared/shared_message_store.cpp
    backend/shared/shared_objects.cpp
    backend/shared/shared_schedule.cpp
    backend/shared/shared_table.cpp
    backend/shared/shared_url_file.cpp
    backend/shared/sweep.cpp
    backend/shared/unsharing_backend.cpp
    service/delays.cpp
    service/deleted_mail.cpp
    service/deleted_store.cpp
    service/engine.cpp
    service/forecaster.cpp
    service/listing.cpp
    service/mta_holds.cpp
    service/open_backend.cpp
    service/queue_command_handler.cpp
    service/selector.cpp
    service/sidecar.cpp
)
target_link_libraries(mailweir_sidecar PUBLIC mailweir_delayq PRIVATE ZLIB::ZLIB)
embed_text(delayq/backend/shared/schedule_lua.hpp schedule_lua
    backend/shared/lua/base.lua backend/shared/lua/entries.lua backend/shared/lua/turns.lua
    backend/shared/lua/migration.lua backend/shared/lua/state.lua)
