# rekindle-tune is rekindle's own objects with the parts that need libclang added.
include(GNUInstallDirs)

set(tune_databases ${PROJECT_SOURCE_DIR}/src/tune/data/gcc.db ${PROJECT_SOURCE_DIR}/src/tune/data/clang.db)
set(tune_embedded ${tune_databases} ${PROJECT_SOURCE_DIR}/src/tune/isa/x86_64.json
	${PROJECT_SOURCE_DIR}/runtime/tune/driver.c)
set_source_files_properties(src/tune/embedded.c PROPERTIES OBJECT_DEPENDS "${tune_embedded}"
	COMPILE_DEFINITIONS RK_SOURCE_ROOT="${PROJECT_SOURCE_DIR}")

add_custom_target(programs DEPENDS rekindle)
find_path(clang_headers clang-c/Index.h HINTS /usr/lib/llvm-19/include)
find_library(clang_library NAMES clang-19 clang HINTS /usr/lib/llvm-19/lib)
if(NOT clang_headers OR NOT clang_library)
	message(STATUS "libclang 19 is missing, so 'rekindle tune' will not work. On Debian 12, run: make deps")
	return()
endif()

file(GLOB parser_sources CONFIGURE_DEPENDS src/tune/clang/*.c)
add_library(rekindle_parser STATIC ${parser_sources})
target_include_directories(rekindle_parser SYSTEM PRIVATE ${clang_headers})
target_compile_options(rekindle_parser PRIVATE ${warnings})
target_link_libraries(rekindle_parser PUBLIC rekindle_core ${clang_library})

file(GLOB tune_sources CONFIGURE_DEPENDS src/cli/tune/*.c)
add_executable(rekindle-tune ${tune_sources} $<TARGET_OBJECTS:rekindle>)
target_include_directories(rekindle-tune PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_compile_options(rekindle-tune PRIVATE ${warnings})
target_link_libraries(rekindle-tune PRIVATE rekindle_parser)
add_dependencies(rekindle-tune rekindle)
add_dependencies(programs rekindle-tune)
install(TARGETS rekindle-tune)
# They are built in. These copies are for reading.
install(FILES ${tune_databases} src/tune/isa/x86_64.json DESTINATION ${CMAKE_INSTALL_DATADIR}/rekindle/tune)

if(REKINDLE_TESTS)
	add_executable(test_tune_proxies tests/unit/clang/test_tune_proxies.c)
	target_link_libraries(test_tune_proxies PRIVATE rekindle_parser cmocka)
	add_test(NAME unit/test_tune_proxies COMMAND test_tune_proxies)
endif()
