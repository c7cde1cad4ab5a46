add_library(mailweir_shared STATIC
    errand.cpp
    ferry.cpp
    folder_store.cpp
    s3_store.cpp
    schedule_script.cpp
    shared_depot.cpp
    shared_lines.cpp
    shared_schedule.cpp
    sharing.cpp
    shelves.cpp
    sweep.cpp
    unshare.cpp
)
target_link_libraries(mailweir_shared PUBLIC mailweir_delayq PRIVATE OpenSSL::Crypto)
embed_text(delayq/shared/schedule_lua.hpp schedule_lua base.lua lines.lua entries.lua state.lua)
