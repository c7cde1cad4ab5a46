add_library(mailweir_web STATIC
    api.cpp
    count_store.cpp
    gate.cpp
    key_routes.cpp
    openapi.cpp
    parameters.cpp
    queue_routes.cpp
    record_routes.cpp
    session_routes.cpp
    sessions.cpp
    site_routes.cpp
    web_service.cpp
    ${CMAKE_CURRENT_BINARY_DIR}/console_files.cpp
)
target_link_libraries(mailweir_web PUBLIC mailweir_admin)

# The console's files are compiled in as they are. They have a unit of their own, so that editing them is quick.
file(GLOB console CONFIGURE_DEPENDS console/*)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${console})
set(files "")
foreach(file IN LISTS console)
    file(READ ${file} text)
    cmake_path(GET file FILENAME name)
    string(APPEND files "{\"${name}\", R\"text(${text})text\"},\n")
endforeach()
configure_file(console_files.cpp.in console_files.cpp @ONLY)
set_source_files_properties(${CMAKE_CURRENT_BINARY_DIR}/console_files.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
