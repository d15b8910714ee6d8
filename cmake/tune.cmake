# rekindle-tune is rekindle's own objects with the parts that need libclang added.
include(GNUInstallDirs)

set(tune_databases ${PROJECT_SOURCE_DIR}/src/tune/data/gcc.db ${PROJECT_SOURCE_DIR}/src/tune/data/clang.db)
set(tune_embedded ${tune_databases} ${PROJECT_SOURCE_DIR}/src/arch/x86_64/costs.json
	${PROJECT_SOURCE_DIR}/runtime/tune/driver.c)
set_source_files_properties(src/tune/embedded.c PROPERTIES OBJECT_DEPENDS "${tune_embedded}"
	COMPILE_DEFINITIONS RK_SOURCE_ROOT="${PROJECT_SOURCE_DIR}")

add_custom_target(programs DEPENDS rekindle)
if(NOT on_x86_64)
	return()
endif()
# Any libclang from 16 on will do: the one under CMAKE_PREFIX_PATH, or else the newest of those that
# Debian and Fedora install side by side, or else the system's only one.
file(GLOB llvm_folders /usr/lib/llvm-* /usr/lib64/llvm[0-9]*)
list(SORT llvm_folders COMPARE NATURAL ORDER DESCENDING)
list(FILTER llvm_folders EXCLUDE REGEX "llvm-?([0-9]|1[0-5])([.].*)?$")
find_path(clang_headers clang-c/CXDiagnostic.h HINTS ${llvm_folders} PATH_SUFFIXES include) # new in 16
get_filename_component(clang_prefix "${clang_headers}" DIRECTORY)
find_library(clang_library clang PATHS ${clang_prefix} NO_DEFAULT_PATH
	PATH_SUFFIXES lib64 lib lib/${CMAKE_LIBRARY_ARCHITECTURE})
if(NOT clang_headers OR NOT clang_library)
	message(STATUS "libclang 16 or later is missing, so 'rekindle tune' will not work. On Debian 12, run: make deps")
	return()
endif()

file(GLOB parser_sources CONFIGURE_DEPENDS src/tune/clang/*.c)
add_library(rekindle_parser STATIC ${parser_sources})
target_include_directories(rekindle_parser SYSTEM PRIVATE ${clang_headers})
target_compile_options(rekindle_parser PRIVATE ${warnings})
target_link_libraries(rekindle_parser PUBLIC rekindle_core ${clang_library})

file(GLOB tune_sources CONFIGURE_DEPENDS src/cli/tune/*.c src/ops/tune/*.c)
add_executable(rekindle-tune ${tune_sources} $<TARGET_OBJECTS:rekindle>)
target_include_directories(rekindle-tune PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_compile_options(rekindle-tune PRIVATE ${warnings})
target_link_libraries(rekindle-tune PRIVATE rekindle_parser)
add_dependencies(rekindle-tune rekindle)
add_dependencies(programs rekindle-tune)
install(TARGETS rekindle-tune)
# They are built in. These copies are for reading.
install(FILES ${tune_databases} src/arch/x86_64/costs.json DESTINATION ${CMAKE_INSTALL_DATADIR}/rekindle/tune)

if(REKINDLE_TESTS)
	add_executable(test_tune_proxies tests/unit/clang/test_tune_proxies.c)
	target_link_libraries(test_tune_proxies PRIVATE rekindle_parser cmocka)
	add_test(NAME unit/test_tune_proxies COMMAND test_tune_proxies)
endif()
