// gcc's instrumented profiles: a .gcda file for each object, which together make one profile.
#pragma once

#include "model/notes/counters.h"

// Files give counters that are all zero by their number alone, so a small one can claim many.
#define RK_MAX_GCDA_ZEROS (1U << 24)

bool rk_is_gcda(struct rk_str bytes);
// Adds the records of one file, whose name within its folder is `key`, to `profile`.
RK_CHECKED struct rk_error *rk_gcda_parse(struct rk_arena *arena, struct rk_str bytes,
					  const char *key, struct rk_counter_profile *profile);
// Reads all files below a folder.
RK_CHECKED struct rk_error *rk_gcda_read_folder(struct rk_arena *arena, const char *path,
						struct rk_counter_profile *out);

struct rk_gcda_file {
	const char *key;
	struct rk_str bytes;
};

typedef RK_VEC(struct rk_gcda_file) rk_gcda_files;

rk_gcda_files rk_gcda_encode(struct rk_arena *arena, const struct rk_counter_profile *profile);
// The folder appears whole or not at all. One that exists is replaced only if it holds nothing but
// .gcda files.
RK_CHECKED struct rk_error *rk_gcda_write_folder(const struct rk_counter_profile *profile,
						 const char *path);
