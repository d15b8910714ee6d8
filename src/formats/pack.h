// A snapshot in a file, so that a carry needs nothing else of the old build. See
// docs/pack-format.md.
#pragma once

#include "model/snapshot.h"

#include <stdio.h>

// Judges by the first bytes alone.
bool rk_pack_detect(struct rk_str bytes);
// The same for a regular file. It is false for a pipe, which looking would drain.
bool rk_is_pack(const char *path);

RK_CHECKED struct rk_error *rk_pack_write(struct rk_pool *pool, const struct rk_snapshot *snapshot,
					  FILE *stream);
// The snapshot lives in `arena` and does not point into `bytes`. Every index in it is in range.
RK_CHECKED struct rk_error *rk_pack_parse(struct rk_arena *arena, struct rk_str bytes,
					  struct rk_snapshot *out);
// The path "-" is standard input.
RK_CHECKED struct rk_error *rk_pack_read(struct rk_arena *arena, const char *path,
					 struct rk_snapshot *out);
