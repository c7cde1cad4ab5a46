# A project of its own, since it needs Clang, and only the parsers.
cmake_minimum_required(VERSION 3.25)
project(mailweir_fuzz LANGUAGES CXX)
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_UNITY_BUILD ON)
set(CMAKE_UNITY_BUILD_BATCH_SIZE 13)

set(root ${PROJECT_SOURCE_DIR}/../..)
include(${root}/tools/embed_text.cmake)
embed_text(maillog/built_in_replies.hpp built_in_replies ${root}/maillog/replies.txt)
set(sources
    common/base/file.cpp common/base/hash.cpp common/base/random.cpp common/base/text.cpp common/base/time.cpp
    common/base/units.cpp common/mail/address.cpp common/mail/mime.cpp common/net/endpoint.cpp common/net/network.cpp
    common/net/tls.cpp common/redis/settings.cpp common/smtp/commands.cpp common/smtp/data_encoder.cpp
    common/smtp/reply.cpp common/storage/message_pack.cpp spool/shares.cpp
    spool/spool_file.cpp spool/spool_name.cpp common/net/host_name.cpp
    limiter/model/foreign_syntax.cpp limiter/model/key_pattern.cpp limiter/model/pattern.cpp
    limiter/model/pattern_list.cpp
    limiter/model/key.cpp maillog/arrivals.cpp maillog/log_file.cpp maillog/log_line.cpp
    maillog/log_text.cpp maillog/log_time.cpp maillog/merged_logs.cpp maillog/postfix_log.cpp
    maillog/same_message.cpp maillog/sendmail_log.cpp maillog/timed_log.cpp maillog/unpacked_file.cpp
    maillog/usual_recipients.cpp maillog/delivery_attempt.cpp maillog/reply_table.cpp limiter/model/provider.cpp
    common/mail/charset.cpp common/mail/message_text.cpp common/mail/mime_parameter.cpp
    common/mail/mime_parts.cpp common/mail/report.cpp common/mail/html_text.cpp
)
list(TRANSFORM sources PREPEND ${root}/)
add_executable(fuzzer entry.cpp parsers.cpp ${sources})
target_include_directories(fuzzer PRIVATE ${root})
target_compile_definitions(fuzzer PRIVATE _GLIBCXX_ASSERTIONS)
target_compile_options(fuzzer PRIVATE -g1 -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)
target_link_options(fuzzer PRIVATE -fsanitize=fuzzer,address,undefined)
target_link_libraries(fuzzer PRIVATE archive crypto fmt gumbo icuuc mpack psl ssl xxhash z)
