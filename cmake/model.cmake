# The program from which bench/model/train reads branches.
add_executable(branches EXCLUDE_FROM_ALL bench/model/branches.c)
target_compile_options(branches PRIVATE ${warnings})
target_link_libraries(branches PRIVATE rekindle_core)
