pkg_check_modules(oath REQUIRED IMPORTED_TARGET liboath)
pkg_check_modules(qrencode REQUIRED IMPORTED_TARGET libqrencode)

add_library(mailweir_access STATIC
    credentials.cpp
    second_factor.cpp
)
target_link_libraries(mailweir_access PUBLIC mailweir_limiter PRIVATE PkgConfig::oath PkgConfig::qrencode PkgConfig::sodium)
