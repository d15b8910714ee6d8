// The file that `perf record` writes. Only perf knows every form of it, so `perf script` reads it.
#pragma once

#include "model/records.h"

bool rk_perf_data_detect(struct rk_str bytes);
// perf opens `path` itself, so that must be a plain file.
RK_CHECKED struct rk_error *rk_perf_data_parse(struct rk_arena *arena, const char *path,
					       struct rk_str bytes, struct rk_records *out);
