# A project of its own, since it needs Clang, and only the parsers.
cmake_minimum_required(VERSION 3.25)
project(mailweir_fuzz LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 13)

set(root ${PROJECT_SOURCE_DIR}/../..)
set(sources
    cli/replay/arrivals.cpp cli/replay/log_file.cpp cli/replay/log_line.cpp cli/replay/log_text.cpp
    cli/replay/log_time.cpp cli/replay/merged_logs.cpp cli/replay/postfix_log.cpp cli/replay/sendmail_log.cpp
    common/address.cpp common/endpoint.cpp common/file.cpp common/hash.cpp common/mime.cpp common/network.cpp
    common/random.cpp common/redis/settings.cpp common/text.cpp common/time.cpp common/tls.cpp common/units.cpp
    delayq/smtp/commands.cpp delayq/smtp/data_encoder.cpp delayq/smtp/reply.cpp
    delayq/spool/spool_file.cpp delayq/spool/spool_name.cpp common/message_pack.cpp limiter/key.cpp
)
list(TRANSFORM sources PREPEND ${root}/)
add_executable(fuzzer entry.cpp parsers.cpp ${sources})
target_include_directories(fuzzer PRIVATE ${root})
target_compile_definitions(fuzzer PRIVATE _GLIBCXX_ASSERTIONS)
target_compile_options(fuzzer PRIVATE -g1 -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer,address,undefined)
target_link_libraries(fuzzer PRIVATE crypto fmt icuuc mpack ssl xxhash z)
