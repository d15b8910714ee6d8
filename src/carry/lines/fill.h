// Gives a carried profile the lines, call targets and functions that only a hint has counts for.
#pragma once

#include "carry/lines/view.h"

// `carried` is a view of `profile`, and `hint` the sum of what is believed. Counts go only on new
// lines, which are appended.
void rk_fill_from_hint(struct rk_arena *arena, const struct rk_lines_view *carried,
		       const struct rk_line_profile *hint, const struct rk_program *old,
		       struct rk_line_profile *profile);
