add_library(mailweir_milter STATIC
    callbacks.cpp
    counters.cpp
    listener.cpp
    macros.cpp
    meter.cpp
    milter.cpp
    own_mail.cpp
    targets.cpp
    traffic.cpp
    transaction.cpp
)
target_link_libraries(mailweir_milter PUBLIC mailweir_limiter mailweir_spool PRIVATE PkgConfig::milter)
