// How well one source profile agrees with a reference.
#pragma once

#include "model/lines/profile.h"
#include "model/overlap.h"

// The overlap is the sum, over all lines with their inline stacks, of the smaller of their shares
// in the two profiles.
struct rk_lines_overlap {
	double lines;
	struct rk_agreement hot_functions, hot_lines;
	RK_VEC(struct rk_difference) differences; // the largest first
};

struct rk_lines_overlap rk_overlap_lines(struct rk_arena *arena, const struct rk_line_profile *test,
					 const struct rk_line_profile *reference);
