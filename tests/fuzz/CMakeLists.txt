add_custom_target(fuzzers)

file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz_*.c)
foreach(source ${fuzz_sources})
	get_filename_component(name ${source} NAME_WE)
	add_executable(${name} ${source})
	target_link_libraries(${name} PRIVATE rekindle_core)
	target_link_options(${name} PRIVATE -fsanitize=fuzzer)
	add_dependencies(fuzzers ${name})
endforeach()

# Seeds that are programs are built here, so that the repository holds only their source.
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/seeds/binary
	${CMAKE_CURRENT_BINARY_DIR}/seeds/line_table)
foreach(compiler g++ clang++-19)
	foreach(dwarf 4 5)
		set(name ${compiler}-dwarf${dwarf})
		add_custom_command(OUTPUT seeds/binary/${name} seeds/line_table/${name}
			COMMAND ${compiler} -O2 -gdwarf-${dwarf} -shared -fPIC -nostdlib
				-fdebug-prefix-map=${PROJECT_SOURCE_DIR}=. -fdebug-prefix-map=${PROJECT_BINARY_DIR}=.
				-Wl,-z,noseparate-code,-z,norelro -o seeds/binary/${name}
				${CMAKE_CURRENT_SOURCE_DIR}/seed_program.cc
			COMMAND objcopy --dump-section .debug_line=seeds/line_table/${name} seeds/binary/${name}
			DEPENDS seed_program.cc VERBATIM)
		list(APPEND seeds seeds/binary/${name})
	endforeach()
endforeach()
set(arm_source ${PROJECT_SOURCE_DIR}/tests/e2e/programs/arm_shapes.c)
file(MAKE_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/seeds/aarch64)
add_custom_command(OUTPUT seeds/binary/aarch64 seeds/aarch64/code
	COMMAND clang-19 --target=aarch64-linux-gnu -O2 -shared -fPIC -nostdlib -fuse-ld=lld-19
		-Wl,-z,max-page-size=4096,-z,norelro -o seeds/binary/aarch64 ${arm_source}
	COMMAND llvm-objcopy-19 -O binary -j .text seeds/binary/aarch64 seeds/aarch64/code
	DEPENDS ${arm_source} VERBATIM)
list(APPEND seeds seeds/binary/aarch64)
add_custom_target(fuzz_seeds DEPENDS ${seeds})
add_dependencies(fuzzers fuzz_seeds)
