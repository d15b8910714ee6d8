# The library that `rekindle record` preloads, its tracer and its witness of signals. They lie beside the program in
# the build tree.
include(GNUInstallDirs)
file(RELATIVE_PATH record_folder ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR}/rekindle)
set_property(SOURCE src/record/parts.c APPEND PROPERTY COMPILE_DEFINITIONS RK_LIBRARY_FOLDER="${record_folder}")

add_executable(signal-witness runtime/record/witness/main.c)
set_target_properties(signal-witness PROPERTIES COMPILE_OPTIONS "-O2;${warnings}" LINK_OPTIONS "")
add_dependencies(rekindle signal-witness)
install(TARGETS signal-witness DESTINATION ${CMAKE_INSTALL_LIBDIR}/rekindle)
if(NOT on_x86_64)
	return()
endif()

# Code for other programs' processes is never sanitized, and is fast in every kind of build. It binds
# its symbols when it is loaded, since a signal handler has no stack to spare for that.
function(preloadable target)
	set_target_properties(${target} PROPERTIES POSITION_INDEPENDENT_CODE ON C_VISIBILITY_PRESET hidden
		COMPILE_OPTIONS "-O2;-ffp-contract=off;${warnings}" LINK_OPTIONS "LINKER:-z,now,--as-needed")
	target_include_directories(${target} PUBLIC runtime/record src)
endfunction()

file(GLOB emulator_sources CONFIGURE_DEPENDS runtime/record/isa/*.c runtime/record/memory.c runtime/record/own_pages.c
	runtime/record/system.c runtime/record/filters.c)
add_library(rekindle_emulator STATIC ${emulator_sources})
preloadable(rekindle_emulator)

file(GLOB preload_sources CONFIGURE_DEPENDS runtime/record/*.c)
list(REMOVE_ITEM preload_sources ${emulator_sources})
add_library(rekindle-record MODULE ${preload_sources})
preloadable(rekindle-record)
target_link_libraries(rekindle-record PRIVATE rekindle_emulator)
# The name under which it is preloaded; src/record/bursts.c says why.
set(record_link ${PROJECT_BINARY_DIR}/librekindle-record.before-libasan.so)
file(CREATE_LINK librekindle-record.so ${record_link} SYMBOLIC)

# The same emulator, on the pages of another process.
file(GLOB_RECURSE tracer_sources CONFIGURE_DEPENDS runtime/record/tracer/*.c)
list(FILTER emulator_sources EXCLUDE REGEX "/(own_pages|system|filters|handler)\\.c$")
add_executable(burst-tracer ${tracer_sources} ${emulator_sources} runtime/record/outlet.c runtime/record/site.c)
preloadable(burst-tracer)

add_dependencies(rekindle rekindle-record burst-tracer)
install(TARGETS rekindle-record burst-tracer DESTINATION ${CMAKE_INSTALL_LIBDIR}/rekindle)
install(FILES ${record_link} DESTINATION ${CMAKE_INSTALL_LIBDIR}/rekindle)

# Checks bursts against single-stepping, for the tests and the benchmark.
add_library(rekindle-stepper MODULE tests/record/stepper.c)
preloadable(rekindle-stepper)
target_link_libraries(rekindle-stepper PRIVATE rekindle_emulator ${Zydis_library})
if(NOT REKINDLE_TESTS)
	set_target_properties(rekindle-stepper PROPERTIES EXCLUDE_FROM_ALL ON)
endif()
