# Where `rekindle record` looks for its library once it is installed, from its own folder.
include(GNUInstallDirs)
set(record_folder ${CMAKE_INSTALL_LIBDIR}/rekindle)
file(RELATIVE_PATH record_relative ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/rekindle)
set_property(SOURCE src/record/bursts.c APPEND PROPERTY COMPILE_DEFINITIONS RK_LIBRARY_FOLDER="${record_relative}")
