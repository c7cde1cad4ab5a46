add_library(mailweir_milter STATIC
    alarms.cpp
    callbacks.cpp
    counters.cpp
    kept_directives.cpp
    listener.cpp
    macros.cpp
    meter.cpp
    milter.cpp
    own_mail.cpp
    received.cpp
    steps.cpp
    targets.cpp
    test_mail_watch.cpp
    traffic.cpp
    transaction.cpp
)
target_link_libraries(mailweir_milter PUBLIC mailweir_limiter mailweir_notice PRIVATE PkgConfig::milter)
