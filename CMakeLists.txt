cmake_minimum_required(VERSION 3.20)
project(rekindle VERSION 0.1.0 LANGUAGES C
	DESCRIPTION "Carries stale profiles onto new builds for profile-guided optimization")

option(REKINDLE_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(REKINDLE_WERROR "Treat warnings in the source as errors" OFF)
option(REKINDLE_TESTS "Build the tests" OFF)

if(NOT CMAKE_BUILD_TYPE)
	set(CMAKE_BUILD_TYPE RelWithDebInfo CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 17)
set(CMAKE_C_EXTENSIONS ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

# Fused multiply-add would make the output depend on the processor that the build targets.
add_compile_options(-ffp-contract=off)
add_compile_definitions(_GNU_SOURCE)
if(REKINDLE_SANITIZE)
	add_compile_options(-fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer)
	add_link_options(-fsanitize=address,undefined)
	add_compile_definitions(RK_SANITIZE)
endif()

set(warnings -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes
	-Wundef -Wvla $<$<BOOL:${REKINDLE_WERROR}>:-Werror>)

find_package(Threads REQUIRED)
set(libraries Threads::Threads m)
foreach(name Zydis dw elf iberty jansson yaml zstd z)
	find_library(${name}_library ${name})
	if(NOT ${name}_library)
		message(FATAL_ERROR "lib${name} is missing. On Debian 12, run: make deps")
	endif()
	list(APPEND libraries ${${name}_library})
endforeach()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/cli/(commands/)?[^/]*$")
add_library(rekindle_core STATIC ${core_sources})
target_include_directories(rekindle_core PUBLIC src)
target_compile_options(rekindle_core PRIVATE ${warnings})
target_link_libraries(rekindle_core PUBLIC ${libraries})

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
file(GLOB command_sources CONFIGURE_DEPENDS src/cli/commands/*.c)
list(TRANSFORM command_sources REPLACE "^.*/([a-z]+)\\.c$" "CLI_COMMAND(\\1)" OUTPUT_VARIABLE commands)
list(JOIN commands "\n" commands)
file(CONFIGURE OUTPUT generated/commands.inc CONTENT "${commands}\n")
add_executable(rekindle ${cli_sources} ${command_sources})
target_include_directories(rekindle PRIVATE ${PROJECT_BINARY_DIR}/generated)
target_compile_options(rekindle PRIVATE ${warnings})
target_compile_definitions(rekindle PRIVATE RK_VERSION="${PROJECT_VERSION}")
target_link_libraries(rekindle PRIVATE rekindle_core)

if(REKINDLE_TESTS)
	enable_testing()
	add_subdirectory(tests)
endif()
