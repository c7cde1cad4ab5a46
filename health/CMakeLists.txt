pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

add_library(mailweir_health STATIC
    diagnosis.cpp
    http_server.cpp
    metrics.cpp
    metrics_service.cpp
    survey.cpp
)
target_link_libraries(mailweir_health PUBLIC mailweir_delayq mailweir_milter PRIVATE PkgConfig::prometheus)
