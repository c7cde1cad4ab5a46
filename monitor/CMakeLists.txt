pkg_check_modules(prometheus REQUIRED IMPORTED_TARGET prometheus-cpp-core)

add_library(mailweir_monitor STATIC
    diagnosis.cpp
    metrics.cpp
    metrics_service.cpp
    status_report.cpp
)
target_link_libraries(mailweir_monitor PUBLIC mailweir_delayq mailweir_milter mailweir_http_server PRIVATE PkgConfig::prometheus)
