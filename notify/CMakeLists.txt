add_library(mailweir_notify STATIC
    chat_text.cpp
    freeze_programs.cpp
    notice.cpp
    notifier.cpp
    template.cpp
    webhook.cpp
)
target_link_libraries(mailweir_notify PUBLIC mailweir_spool mailweir_history)

foreach(name warning limit freeze failed queue_full source_failed blocklisted stranded expiring report user_warning
             user_limit user_freeze)
    embed_text(notify/${name}.hpp ${name}_template templates/${name}.txt)
endforeach()
