// The commands that compile source files, as a compilation database lists them.
#pragma once

#include "base/folder.h"

// The flags that name a folder to search.
#define RK_PATH_FLAGS "-I", "-isystem", "-iquote", "-idirafter", "-isysroot", "--sysroot"

struct rk_compile {
	const char *directory, *path; // absolute
	rk_argv argv;		      // the compiler first; it does not end in NULL
	uint32_t source;	      // the file's place in `argv`
	const char *listed_directory; // as a database spells it, perhaps through links; or NULL
	rk_argv settings;	      // NAME=VALUE, that stood before the compiler
};

typedef RK_VEC(struct rk_compile) rk_compiles;

// Whether the name is that of a C or C++ file.
bool rk_is_source_name(const char *path);
// Whether the next word belongs to this flag.
bool rk_flag_takes_value(const char *flag);
// How many words a flag of `rekindle tune cc` takes with its value, or 0 if `word` is none.
uint32_t rk_launcher_flag_words(const char *word);

// Reads compile_commands.json, or the one in a folder. A file may be compiled several times.
RK_CHECKED struct rk_error *rk_compiles_read(struct rk_arena *arena, const char *path,
					     rk_compiles *out);
// One for each source file that the command names.
rk_compiles rk_compiles_of(struct rk_arena *arena, const char *directory, rk_argv argv);
