// Where the lines of one source function went in a carry by lines.
#pragma once

#include "carry/explain.h"
#include "carry/lines/job.h"

// Each line counts for all the function's copies together. What the carry needs for this is made in
// `arena` on the first call, so every call must give the same one.
rk_line_pairs rk_lines_pairs(struct rk_arena *arena, struct rk_lines_carry *carry,
			     const struct rk_function_fate *fate);
