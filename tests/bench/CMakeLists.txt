# Only tests/bench/run builds these.
add_executable(empty_milter EXCLUDE_FROM_ALL empty_milter.cpp)
target_link_libraries(empty_milter PRIVATE PkgConfig::milter)

add_executable(workload EXCLUDE_FROM_ALL backlog.cpp decisions.cpp history.cpp load.cpp mta_side.cpp workload.cpp)
target_link_libraries(workload PRIVATE mailweir_config)
