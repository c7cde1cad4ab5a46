add_library(mailweir_limiter STATIC
    allot.cpp
    amounts.cpp
    charge_log.cpp
    condition.cpp
    counter_journal.cpp
    decide.cpp
    early_look.cpp
    key.cpp
    limiter.cpp
    lists.cpp
    memory_store.cpp
    overrides.cpp
    plan.cpp
    redis/failover_store.cpp
    redis/redis_store.cpp
    refusal.cpp
    release.cpp
    rule.cpp
    verdict.cpp
    window.cpp
)
target_link_libraries(mailweir_limiter PUBLIC mailweir_common mailweir_network)
embed_text(limiter/redis/counter_script.hpp counter_script
    redis/counter.lua redis/allot.lua redis/marks.lua redis/operations.lua)
