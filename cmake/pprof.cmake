# Generates the code for pprof's messages. That happens as the build is configured, so that the
# linters find the header.
find_program(protoc NAMES protoc-c protoc)
find_library(protobuf_library protobuf-c)
if(NOT protoc OR NOT protobuf_library)
	message(FATAL_ERROR "protobuf-c or its compiler is missing. On Debian 12, run: make deps")
endif()
set(folder ${PROJECT_BINARY_DIR}/generated/pprof)
set(source ${PROJECT_SOURCE_DIR}/src/formats/pprof.proto)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
if(${source} IS_NEWER_THAN ${folder}/pprof.pb-c.c)
	file(MAKE_DIRECTORY ${folder})
	execute_process(COMMAND ${protoc} --c_out=${folder} pprof.proto
		WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/src/formats COMMAND_ERROR_IS_FATAL ANY)
endif()
target_sources(rekindle_core PRIVATE ${folder}/pprof.pb-c.c)
set_source_files_properties(${folder}/pprof.pb-c.c PROPERTIES COMPILE_OPTIONS -w)
target_include_directories(rekindle_core SYSTEM PRIVATE ${folder})
target_link_libraries(rekindle_core PUBLIC ${protobuf_library})
