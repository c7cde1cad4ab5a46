find_package(LibArchive REQUIRED)

add_library(mailweir_maillog STATIC
    arrivals.cpp
    delivery_attempt.cpp
    log_file.cpp
    log_line.cpp
    log_text.cpp
    log_time.cpp
    merged_logs.cpp
    postfix_log.cpp
    reply_table.cpp
    same_message.cpp
    sendmail_log.cpp
    timed_log.cpp
    unpacked_file.cpp
    usual_recipients.cpp
)
target_link_libraries(mailweir_maillog PUBLIC mailweir_limiter PRIVATE LibArchive::LibArchive ZLIB::ZLIB)
embed_text(maillog/built_in_replies.hpp built_in_replies replies.txt)
