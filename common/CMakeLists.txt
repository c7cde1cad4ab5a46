add_library(mailweir_common STATIC
    address.cpp
    control_client.cpp
    control_server.cpp
    directory_watch.cpp
    endpoint.cpp
    event_loop.cpp
    file.cpp
    hash.cpp
    log.cpp
    message_pack.cpp
    mime.cpp
    network.cpp
    random.cpp
    state_dir.cpp
    steady_time.cpp
    text.cpp
    time.cpp
    units.cpp
)
target_link_libraries(mailweir_common
    PUBLIC Boost::headers fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
    PRIVATE ICU::uc PkgConfig::mpack PkgConfig::xxhash spdlog::spdlog
)

add_library(mailweir_network STATIC
    http.cpp
    redis/client.cpp
    redis/connection.cpp
    redis/protocol.cpp
    redis/settings.cpp
    stream.cpp
    tls.cpp
    trace.cpp
)
target_link_libraries(mailweir_network PUBLIC mailweir_common PRIVATE CURL::libcurl OpenSSL::SSL PkgConfig::hiredis)
