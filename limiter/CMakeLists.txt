add_library(mailweir_limiter STATIC
    allot.cpp
    amounts.cpp
    charge_log.cpp
    condition.cpp
    counter_journal.cpp
    counter_table.cpp
    decide.cpp
    directive_file.cpp
    directives.cpp
    early_look.cpp
    explain.cpp
    freeze.cpp
    key.cpp
    key_desk.cpp
    limiter.cpp
    lists.cpp
    memory_store.cpp
    needs.cpp
    overrides.cpp
    plan.cpp
    redis/directive_exchange.cpp
    redis/failover_store.cpp
    redis/redis_store.cpp
    refusal.cpp
    release.cpp
    rule.cpp
    usage.cpp
    verdict.cpp
    window.cpp
)
target_link_libraries(mailweir_limiter PUBLIC mailweir_common mailweir_network)
embed_text(limiter/redis/counter_script.hpp counter_script
    redis/counter.lua redis/allot.lua redis/marks.lua redis/operations.lua)
embed_text(limiter/redis/directive_script.hpp directive_script redis/directives.lua)
