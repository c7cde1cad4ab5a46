add_library(mailweir_admin STATIC
    actor.cpp
    admin.cpp
    access/credential_admin.cpp
    access/credentials.cpp
    json/json.cpp
    json/replay_json.cpp
    keys/correspondent_admin.cpp
    keys/directive_admin.cpp
    keys/reply_admin.cpp
    keys/usage_admin.cpp
    queue/group_summary.cpp
    queue/key_summary.cpp
    queue/mail_count.cpp
    queue/queue_admin.cpp
    queue/queue_answers.cpp
    queue/queue_types.cpp
    queue/queue_walk.cpp
    queue/why_admin.cpp
    records/record_admin.cpp
    site/rule_description.cpp
    site/site_admin.cpp
    site/status_answer.cpp
    sources/source_admin.cpp
)
target_link_libraries(mailweir_admin PUBLIC mailweir_config mailweir_monitor mailweir_mta mailweir_replay PRIVATE PkgConfig::sodium)
