add_library(mailweir_config STATIC
    config.cpp
    keys.cpp
    rules/behaviour_reader.cpp
    rules/condition_reader.cpp
    rules/identity_reader.cpp
    rules/limit_reader.cpp
    rules/list_reader.cpp
    rules/priority_reader.cpp
    rules/rule_reader.cpp
    sections/log_reader.cpp
    sections/metrics_reader.cpp
    sections/notify_reader.cpp
    sections/provider_reader.cpp
    sections/relay_reader.cpp
    sections/shared_reader.cpp
    sections/source_reader.cpp
    sections/status_reader.cpp
    sections/store_reader.cpp
    sections/web_reader.cpp
    toml/includes.cpp
    toml/table.cpp
)
target_link_libraries(mailweir_config PUBLIC mailweir_sidecar mailweir_milter PRIVATE tomlplusplus::tomlplusplus)
embed_text(config/key_table.hpp key_table keys.toml)
