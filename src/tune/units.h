// Source files, and the commands that compile them.
#pragma once

#include "tune/files.h"
#include "tune/options.h"

struct rk_compile {
	const char *directory, *path; // absolute
	rk_argv argv;		      // the compiler first; it does not end in NULL
	uint32_t source;	      // the file's place in `argv`
};

typedef RK_VEC(struct rk_compile) rk_compiles;

// Whether the name is that of a C or C++ file.
bool rk_is_source_name(const char *path);
// Whether the next word belongs to this flag.
bool rk_flag_takes_value(const char *flag);
// How many words a flag of `rekindle tune cc` takes with its value, or 0 if `word` is none.
uint32_t rk_launcher_flag_words(const char *word);

// Reads compile_commands.json, or the one in a folder. A file that is listed twice counts once.
RK_CHECKED struct rk_error *rk_compiles_read(struct rk_arena *arena, const char *path,
					     rk_compiles *out);
// Adds a file, or every source below a folder.
RK_CHECKED struct rk_error *rk_compiles_add(struct rk_arena *arena, const char *path,
					    const char *compiler, const rk_argv *flags,
					    rk_compiles *out);
// One for each source file that the command names.
rk_compiles rk_compiles_of(struct rk_arena *arena, const char *directory, rk_argv argv);

// The flags that decide what the file's text means, with absolute paths.
rk_argv rk_compile_parse_flags(struct rk_arena *arena, const struct rk_compile *compile);
// Whether the compiler may round differently once it shapes a loop differently.
bool rk_compile_loosens_floats(const struct rk_compile *compile, enum rk_family family);
