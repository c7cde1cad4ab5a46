add_library(mailweir_admin STATIC
    actor.cpp
    admin_service.cpp
    admin_service_correspondents.cpp
    admin_service_credentials.cpp
    admin_service_keys.cpp
    admin_service_queue.cpp
    admin_service_records.cpp
    admin_service_sources.cpp
    arguments.cpp
    credentials.cpp
    group_summary.cpp
    key_summary.cpp
    mail_count.cpp
    queue_types.cpp
    queue_walk.cpp
    rule_description.cpp
    json/config_json.cpp
    json/doctor_json.cpp
    json/json.cpp
    json/key_json.cpp
    json/queue_json.cpp
    json/record_json.cpp
    json/replay_json.cpp
    json/source_json.cpp
    json/status_json.cpp
)
target_link_libraries(mailweir_admin PUBLIC mailweir_config mailweir_monitor mailweir_mta mailweir_replay PRIVATE PkgConfig::sodium)
