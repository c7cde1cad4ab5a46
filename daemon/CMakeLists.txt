add_library(mailweir_daemon STATIC
    serve.cpp
)
target_link_libraries(mailweir_daemon PUBLIC mailweir_config mailweir_monitor PRIVATE PkgConfig::systemd)
