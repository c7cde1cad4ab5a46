pkg_check_modules(cares REQUIRED IMPORTED_TARGET libcares)

add_library(mailweir_providers STATIC
    dns/mx_resolver.cpp
    dns/provider_cache.cpp
    feedback/attribution.cpp
    feedback/deferral_watch.cpp
    feedback/feedback.cpp
    feedback/feedback_file.cpp
    feedback/file_follower.cpp
    feedback/journal_follower.cpp
    feedback/log_reader.cpp
    feedback/report_matcher.cpp
    feedback/shared_refusals.cpp
)
# Later versions of c-ares deprecate calls for which Debian 12's has no other.
target_compile_definitions(mailweir_providers PRIVATE CARES_NO_DEPRECATED)
target_link_libraries(mailweir_providers PUBLIC mailweir_maillog PRIVATE PkgConfig::cares PkgConfig::systemd resolv)
