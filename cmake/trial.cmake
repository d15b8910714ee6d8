# The library that leads a command to the build under test. It is kept inside rekindle, and like all
# code for other programs' processes it is never sanitized.
add_library(redirector MODULE runtime/redirect/redirect.c)
set_target_properties(redirector PROPERTIES COMPILE_OPTIONS "-O2;-g0;${warnings}"
	LINK_OPTIONS "LINKER:-z,now,-z,initfirst" LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/generated)

set(redirector_image ${PROJECT_BINARY_DIR}/generated/libredirector.so)
add_dependencies(rekindle_core redirector)
set_source_files_properties(src/trial/mirror.c PROPERTIES OBJECT_DEPENDS ${redirector_image}
	COMPILE_OPTIONS -fno-lto COMPILE_DEFINITIONS RK_REDIRECTOR_IMAGE="${redirector_image}")
