# What `cmake --install` copies, and the Debian package that `cpack` makes of it.
include(GNUInstallDirs)

install(TARGETS rekindle)
install(FILES packaging/rekindle.bash RENAME rekindle
	DESTINATION ${CMAKE_INSTALL_DATADIR}/bash-completion/completions)
install(FILES LICENSE RENAME copyright DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(FILES README.md DESTINATION ${CMAKE_INSTALL_DOCDIR} OPTIONAL)
install(DIRECTORY docs DESTINATION ${CMAKE_INSTALL_DOCDIR})

# The man pages are made from the program's --help as they are installed, so they cannot fall behind.
# Their folder is made now, so that an installation as root does not come to own it.
file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/man1)
install(CODE "execute_process(COMMAND sh [[${PROJECT_SOURCE_DIR}/packaging/man-pages]]
	[[$<TARGET_FILE:rekindle>]] [[${PROJECT_BINARY_DIR}/man1]] COMMAND_ERROR_IS_FATAL ANY)")
install(DIRECTORY ${PROJECT_BINARY_DIR}/man1 DESTINATION ${CMAKE_INSTALL_MANDIR})

set(CPACK_GENERATOR DEB)
set(CPACK_PACKAGE_CONTACT "The rekindle project" CACHE STRING "The maintainer of the Debian package")
set(CPACK_PACKAGE_DESCRIPTION "rekindle moves the profile of one build onto the next, so that BOLT can
optimize a release that was never profiled. It also checks, shows, merges and
converts profiles.")
set(CPACK_STRIP_FILES ON)
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION devel)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "bolt-22 | bolt-19")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "bash-completion, git, libdebuginfod1, valgrind")
include(CPack)
