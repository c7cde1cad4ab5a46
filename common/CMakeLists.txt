find_library(CCTZ cctz REQUIRED)

add_library(mailweir_common STATIC
    base/argument.cpp
    base/calendar.cpp
    base/circuit_breaker.cpp
    base/file.cpp
    base/hash.cpp
    base/json.cpp
    base/keyed_hash.cpp
    base/log.cpp
    base/losses.cpp
    base/random.cpp
    base/steady_time.cpp
    base/text.cpp
    base/text_file.cpp
    base/time.cpp
    base/timed_program.cpp
    base/units.cpp
    storage/database.cpp
    storage/directory_watch.cpp
    storage/message_pack.cpp
    storage/state_dir.cpp
    mail/address.cpp
    mail/charset.cpp
    mail/html_text.cpp
    mail/message_text.cpp
    mail/mime.cpp
    mail/mime_parameter.cpp
    mail/mime_parts.cpp
    mail/report.cpp
    mail/trace.cpp
)
target_link_libraries(mailweir_common
    PUBLIC Boost::headers fmt::fmt nlohmann_json::nlohmann_json Threads::Threads
    PRIVATE ${CCTZ} ICU::uc OpenSSL::Crypto PkgConfig::gumbo PkgConfig::mpack PkgConfig::sodium PkgConfig::xxhash
            spdlog::spdlog SQLite::SQLite3
)

add_library(mailweir_network STATIC
    net/direct_stream.cpp
    net/endpoint.cpp
    net/event_loop.cpp
    net/host_name.cpp
    net/http.cpp
    net/network.cpp
    net/stream.cpp
    net/tls.cpp
    control/async_client.cpp
    control/client.cpp
    control/server.cpp
    redis/client.cpp
    redis/connection.cpp
    redis/newest_wins.cpp
    redis/protocol.cpp
    redis/settings.cpp
    smtp/auth.cpp
    smtp/channel.cpp
    smtp/client.cpp
    smtp/commands.cpp
    smtp/data_encoder.cpp
    smtp/probe.cpp
    smtp/reply.cpp
    objects/folder_store.cpp
    objects/s3_store.cpp
    objects/trial.cpp
)
target_link_libraries(mailweir_network PUBLIC mailweir_common PRIVATE CURL::libcurl OpenSSL::SSL PkgConfig::hiredis)
embed_text(common/redis/newest_wins_script.hpp newest_wins_lua redis/newest_wins.lua)

# Boost.Beast is slow to compile, and few need it.
add_library(mailweir_http_server STATIC net/http_server.cpp)
target_link_libraries(mailweir_http_server PUBLIC mailweir_network PRIVATE OpenSSL::SSL)
