// The source files to tune, and what their commands mean for that.
#pragma once

#include "compile/commands.h"
#include "tune/files.h"
#include "tune/options.h"

// Adds a file, or every source below a folder.
RK_CHECKED struct rk_error *rk_compiles_add(struct rk_arena *arena, const char *path,
					    const char *compiler, const rk_argv *flags,
					    rk_compiles *out);

// The flags that decide what the file's text means, with absolute paths.
rk_argv rk_compile_parse_flags(struct rk_arena *arena, const struct rk_compile *compile);
bool rk_compile_fuses_late(const struct rk_compile *compile, enum rk_family family);
// Whether the compiler may round differently once it shapes a loop differently.
bool rk_compile_loosens_floats(const struct rk_compile *compile, enum rk_family family);
