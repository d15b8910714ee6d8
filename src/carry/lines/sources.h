// The line map for a line profile, whose new build may not exist yet.
#pragma once

#include "carry/lines/job.h"

// The old files are the old binary's. The new ones are the new binary's, or if that is NULL, the
// old ones' namesakes in the new tree and the files that have appeared beside them. Texts are
// without comments. The map lives in the old binary's pool.
RK_CHECKED struct rk_error *rk_lines_map_sources(const struct rk_lines_carry_inputs *inputs,
						 struct rk_line_map *out);
