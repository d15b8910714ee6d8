// gcc's instrumented profiles: a .gcda file for each object, which together make one profile.
#pragma once

#include "model/notes/counters.h"

// Files give counters that are all zero by their number alone, so a small one can claim many.
#define RK_MAX_GCDA_ZEROS (1U << 22)
#define RK_MAX_GCDA_ZERO_VALUES (1U << 18)

// Adds the records of one file, whose name within its folder is `key`, to `profile`.
RK_CHECKED struct rk_error *rk_gcda_parse(struct rk_arena *arena, struct rk_str bytes,
					  const char *key, struct rk_counter_profile *profile);

struct rk_gcda_file {
	const char *key;
	struct rk_str bytes;
};

typedef RK_VEC(struct rk_gcda_file) rk_gcda_files;

rk_gcda_files rk_gcda_encode(struct rk_arena *arena, const struct rk_counter_profile *profile);
