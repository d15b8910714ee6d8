# The runtime that `rekindle instrument` copies into programs. It has its own options, so that no
# sanitizer or hardening reaches it, and it is kept inside rekindle.
if(NOT on_x86_64)
	return()
endif()
file(GLOB_RECURSE count_sources CONFIGURE_DEPENDS runtime/count/*.c)
add_executable(count_runtime ${count_sources})
target_include_directories(count_runtime PRIVATE src runtime/count)
set(count_options -O2 -g0 -ffreestanding -fPIE -fvisibility=hidden -mgeneral-regs-only -fno-lto
	-fno-stack-protector -fno-sanitize=all -fno-jump-tables -fno-profile-arcs
	-fasynchronous-unwind-tables -U_FORTIFY_SOURCE ${warnings})
set(count_script ${PROJECT_SOURCE_DIR}/runtime/count/image.ld)
set(count_link_options -nostdlib -static-pie -fno-sanitize=all -Wl,--build-id=none -T ${count_script})
set_target_properties(count_runtime PROPERTIES COMPILE_OPTIONS "${count_options}"
	LINK_OPTIONS "${count_link_options}" LINK_DEPENDS ${count_script}
	RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/generated)

set(count_image ${PROJECT_BINARY_DIR}/generated/count_runtime)
add_dependencies(rekindle_core count_runtime)
set_source_files_properties(src/instrument/runtime_image.c PROPERTIES OBJECT_DEPENDS ${count_image}
	COMPILE_OPTIONS -fno-lto COMPILE_DEFINITIONS RK_RUNTIME_IMAGE="${count_image}")
