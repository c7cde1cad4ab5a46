# Makes ${PROJECT_BINARY_DIR}/generated/HEADER, in which the constant NAME is the text of the files that follow.
function(embed_text header name)
    set(text "")
    foreach(file IN LISTS ARGN)
        file(READ ${file} piece)
        string(APPEND text "${piece}")
    endforeach()
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${ARGN})
    file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/${header} @ONLY CONTENT
         "#pragma once\n#include <string_view>\nconstexpr std::string_view @name@ = R\"text(@text@)text\";\n")
endfunction()
include_directories(${PROJECT_BINARY_DIR}/generated)
