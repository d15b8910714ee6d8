# The coroutine library. It is static, so that inserted code finds its state at a fixed offset from
# the thread pointer. Users link it, so it is never built with a sanitizer.
include(CMakePackageConfigHelpers)
include(GNUInstallDirs)

target_include_directories(rekindle_core PRIVATE runtime)
if(NOT on_x86_64)
	return()
endif()

file(GLOB_RECURSE co_sources CONFIGURE_DEPENDS runtime/co/*.c)
add_library(rekindle-co STATIC ${co_sources})
set_target_properties(rekindle-co PROPERTIES EXPORT_NAME co POSITION_INDEPENDENT_CODE ON)
target_include_directories(rekindle-co PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>
	$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
# A shadow stack would refuse the switch, so the objects must not claim to support one.
target_compile_options(rekindle-co PRIVATE ${warnings} -O2 -fno-sanitize=all -fcf-protection=none
	-ftls-model=initial-exec)
target_link_options(rekindle-co INTERFACE -pthread)
add_dependencies(rekindle rekindle-co)

set(co_package ${CMAKE_INSTALL_LIBDIR}/cmake/rekindle-co)
file(RELATIVE_PATH co_prefix_from_pkgconfig ${CMAKE_INSTALL_FULL_LIBDIR}/pkgconfig
	${CMAKE_INSTALL_PREFIX})
configure_file(runtime/co/rekindle-co.pc.in rekindle-co.pc @ONLY)
write_basic_package_version_file(rekindle-co-config-version.cmake COMPATIBILITY SameMajorVersion)

install(TARGETS rekindle-co EXPORT rekindle-co COMPONENT co)
install(EXPORT rekindle-co NAMESPACE rekindle:: FILE rekindle-co-config.cmake DESTINATION ${co_package}
	COMPONENT co)
install(FILES ${PROJECT_BINARY_DIR}/rekindle-co-config-version.cmake DESTINATION ${co_package}
	COMPONENT co)
install(FILES ${PROJECT_BINARY_DIR}/rekindle-co.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig
	COMPONENT co)
install(FILES include/rekindle/co.h DESTINATION ${CMAKE_INSTALL_INCLUDEDIR}/rekindle COMPONENT co)

# Never built by default; this tells the static checks how programs that use it are compiled.
file(GLOB yield_examples CONFIGURE_DEPENDS examples/yield/*.c bench/yield/*.c
	tests/e2e/yield_programs/*.c)
add_library(yield_examples OBJECT EXCLUDE_FROM_ALL ${yield_examples})
target_link_libraries(yield_examples PRIVATE rekindle-co)
