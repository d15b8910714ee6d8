// Compiles other text in the place of a source file, which stays as it is.
//
// The text goes into a mirror of the file's folder and of those above it, in which every other name
// is a link to the real thing. So `#include "../x.h"` finds what it always found.
#pragma once

#include "base/process.h"
#include "tune/units.h"

#define RK_TRIAL_OUTPUT "trial.s" // the file that rk_try_compile writes

struct rk_stand_in {
	const char *path;   // to compile
	const char *mirror; // its folder, with a slash
	const char *folder; // the real one as the command spells it: with a slash, or empty
	// Flags that keep the mirror out of __FILE__, and out of the debug information. NULL if
	// a folder holds the `=` that such a flag splits at.
	const char *macro_map, *debug_map;
	struct rk_md5 checksum; // of its text
	bool is_included; // it is a header that the command finds by itself; only `path` is set
};

// `base` is a new folder to make.
RK_CHECKED struct rk_error *rk_stand_in_make(struct rk_arena *arena, const char *base,
					     const struct rk_compile *compile, struct rk_str text,
					     struct rk_stand_in *out);

// Compiles the file, or the stand-in unless that is NULL, and writes only into `folder`. `extra`
// are more flags.
RK_CHECKED struct rk_error *rk_try_compile(struct rk_arena *arena, const char *folder,
					   const struct rk_compile *compile,
					   const struct rk_stand_in *stand_in, const char *extra,
					   struct rk_process_result *result);
// The same, for its warnings. The count is RK_NONE if it does not compile.
RK_CHECKED struct rk_error *rk_count_warnings(const char *folder, const struct rk_compile *compile,
					      const struct rk_stand_in *stand_in, const char *extra,
					      uint32_t *count);
uint32_t rk_warnings_in(struct rk_str messages);
// So that warnings can be counted.
extern const char *const rk_english_messages[];
