find_package(Python3 3.9 REQUIRED COMPONENTS Interpreter)
find_library(cmocka_library cmocka REQUIRED)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/test_*.c)
foreach(source ${unit_tests})
	get_filename_component(name ${source} NAME_WE)
	add_executable(${name} ${source})
	target_link_libraries(${name} PRIVATE rekindle_core ${cmocka_library})
	add_test(NAME unit/${name} COMMAND ${name})
endforeach()
target_link_libraries(test_emulator PRIVATE rekindle_emulator)

# By default a sanitizer exits with 1, which a test of bad input would take for a clean refusal.
set(environment REKINDLE=$<TARGET_FILE:rekindle> ASAN_OPTIONS=exitcode=99 UBSAN_OPTIONS=exitcode=99)
file(GLOB end_to_end_tests CONFIGURE_DEPENDS e2e/test_*.py)
foreach(script ${end_to_end_tests})
	get_filename_component(name ${script} NAME_WE)
	add_test(NAME e2e/${name} COMMAND Python3::Interpreter -B ${script})
	set_tests_properties(e2e/${name} PROPERTIES ENVIRONMENT "${environment}")
endforeach()

# Never built: it puts the fuzz targets in the compilation database, for clang-tidy.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/fuzz_*.c)
add_library(fuzz_sources OBJECT EXCLUDE_FROM_ALL ${fuzz_sources})
target_link_libraries(fuzz_sources PRIVATE rekindle_core)

# test_accuracy.py reads branches as the trainer does.
set_target_properties(branches PROPERTIES EXCLUDE_FROM_ALL FALSE)
