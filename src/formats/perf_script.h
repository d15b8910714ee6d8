// The text that `perf script` prints: branch stacks, or else plain samples. With
// --show-mmap-events, addresses become offsets into the mapped files. --show-task-events
// tells which of them a forked process has.
#pragma once

#include "model/records.h"

// `build_ids` is what `perf buildid-list` prints, or empty.
RK_CHECKED struct rk_error *rk_perf_script_parse(struct rk_arena *arena, const char *path,
						 struct rk_str text, struct rk_str build_ids,
						 struct rk_records *out);
// That list for a perf.data file.
RK_CHECKED struct rk_error *rk_perf_build_ids(struct rk_arena *arena, const char *path,
					      struct rk_str *out);
