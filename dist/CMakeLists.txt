# All that `cmake --install` puts beside the program. The config file is only an example there, so that
# installing again cannot overwrite the one in use.
include(GNUInstallDirs)
set(MAILWEIR_UNIT_DIR lib/systemd/system CACHE STRING "Where the systemd units are installed")

install(TARGETS mailweir DESTINATION ${CMAKE_INSTALL_SBINDIR})
install(FILES completion.bash DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions RENAME mailweir)
install(FILES mailweir.toml DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/docs ${PROJECT_SOURCE_DIR}/examples DESTINATION ${CMAKE_INSTALL_DOCDIR}
        FILES_MATCHING PATTERN *.md PATTERN *.toml PATTERN *.yml PATTERN *.json PATTERN *.svg PATTERN *.png
        PATTERN __pycache__ EXCLUDE)
install(DIRECTORY ${PROJECT_SOURCE_DIR}/notify/templates DESTINATION ${CMAKE_INSTALL_DOCDIR}/examples)
install(FILES ${PROJECT_SOURCE_DIR}/maillog/replies.txt DESTINATION ${CMAKE_INSTALL_DOCDIR}/maillog)
install(FILES ${PROJECT_SOURCE_DIR}/README.md ${PROJECT_SOURCE_DIR}/CHANGELOG.md ${PROJECT_SOURCE_DIR}/CONTRIBUTING.md
        DESTINATION ${CMAKE_INSTALL_DOCDIR})

set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS systemd/common.in)
file(READ systemd/common.in COMMON_SETTINGS)
string(CONFIGURE "${COMMON_SETTINGS}" COMMON_SETTINGS @ONLY)
foreach(unit mailweir-milter.service mailweir-delayq.service mailweir-web.service mailweir-mta.socket
        mailweir-mta@.service)
    configure_file(systemd/${unit}.in ${unit} @ONLY)
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${unit} DESTINATION ${MAILWEIR_UNIT_DIR})
endforeach()

function(add_manual name section page)
    set(frame ${CMAKE_CURRENT_SOURCE_DIR}/man/${name}.${section}.md)
    set(script ${CMAKE_CURRENT_SOURCE_DIR}/man/assemble.awk)
    set(style ${CMAKE_CURRENT_SOURCE_DIR}/man/style.sed)
    string(TIMESTAMP date %Y-%m-%d UTC)  # SOURCE_DATE_EPOCH, if that is set
    add_custom_command(
        OUTPUT ${name}.${section}
        COMMAND awk -v page=${PROJECT_SOURCE_DIR}/${page} -f ${script} ${frame} > ${name}.md
        COMMAND ${LOWDOWN} -s -tman --out-no-smarty --parse-no-super --parse-no-autolink -M title=${name}
                -M section=${section} -M date=${date} -M "source=mailweir ${PROJECT_VERSION}"
                -o ${name}.roff ${name}.md
        COMMAND sed -f ${style} ${name}.roff > ${name}.${section}
        DEPENDS ${frame} ${script} ${style} ${PROJECT_SOURCE_DIR}/${page}
        BYPRODUCTS ${name}.md ${name}.roff
        VERBATIM)
    add_custom_target(man${section}_${name} ALL DEPENDS ${name}.${section})
    install(FILES ${CMAKE_CURRENT_BINARY_DIR}/${name}.${section} DESTINATION ${CMAKE_INSTALL_MANDIR}/man${section})
endfunction()

find_program(LOWDOWN lowdown)
if(LOWDOWN)
    add_manual(mailweir 8 docs/reference/commands.md)
    add_manual(mailweir.toml 5 docs/reference/configuration.md)
else()
    message(STATUS "lowdown is not installed, so the manual pages are not built")
endif()
