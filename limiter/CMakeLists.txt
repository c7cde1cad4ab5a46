add_library(mailweir_limiter STATIC
    model/amounts.cpp
    model/foreign_syntax.cpp
    model/key.cpp
    model/key_pattern.cpp
    model/limits.cpp
    model/pattern.cpp
    model/pattern_list.cpp
    model/provider.cpp
    model/scope.cpp
    location/locator.cpp
    store/allot.cpp
    store/correspondent_table.cpp
    store/counter_journal.cpp
    store/counter_table.cpp
    store/memory_store.cpp
    store/value_window.cpp
    store/window.cpp
    store/redis/failover_store.cpp
    store/redis/provisional_charges.cpp
    store/redis/redis_copy.cpp
    store/redis/redis_correspondents.cpp
    store/redis/redis_store.cpp
    controls/directive_exchange.cpp
    controls/directive_file.cpp
    controls/directive_migration.cpp
    controls/directives.cpp
    rules/condition.cpp
    rules/encoded_keys.cpp
    rules/needs.cpp
    rules/overrides.cpp
    rules/period.cpp
    rules/priority.cpp
    rules/rule.cpp
    rules/source_limits.cpp
    decision/back_off.cpp
    decision/charge_log.cpp
    decision/decide.cpp
    decision/deferral.cpp
    decision/doubt.cpp
    decision/early_check.cpp
    decision/explain.cpp
    decision/facts.cpp
    decision/freeze.cpp
    decision/judge.cpp
    decision/key_limits.cpp
    decision/learning.cpp
    decision/plan.cpp
    decision/plan_builder.cpp
    decision/refusal.cpp
    decision/release.cpp
    decision/release_hours.cpp
    decision/reserve.cpp
    decision/usage.cpp
    decision/verdict.cpp
    service/correspondent_command_handler.cpp
    service/key_command_handler.cpp
    service/key_resolution.cpp
    service/limiter.cpp
)
target_link_libraries(mailweir_limiter PUBLIC mailweir_common mailweir_network PRIVATE PkgConfig::maxminddb PkgConfig::psl)
embed_text(limiter/store/redis/counter_script.hpp counter_script
    store/redis/counter.lua store/redis/call.lua store/redis/all_fit.lua store/redis/values.lua
    store/redis/correspondents.lua store/redis/allot.lua store/redis/backlog_flags.lua store/redis/generation.lua
    store/redis/operations.lua)
embed_text(limiter/controls/directive_script.hpp directive_script controls/directives.lua)
