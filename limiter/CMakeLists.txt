add_library(mailweir_limiter STATIC
    allot.cpp
    amounts.cpp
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
    refusal.cpp
    release.cpp
    rule.cpp
    verdict.cpp
    window.cpp
)
target_link_libraries(mailweir_limiter PUBLIC mailweir_common)
