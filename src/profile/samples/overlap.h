// How well one source profile agrees with a reference.
#pragma once

#include "profile/overlap.h"
#include "profile/samples/samples.h"

// The overlap is the sum, over all lines with their inline stacks, of the smaller of their shares
// in the two profiles.
struct rk_samples_overlap {
	double lines;
	struct rk_agreement hot_functions, hot_lines;
	RK_VEC(struct rk_difference) differences; // the largest first
};

struct rk_samples_overlap rk_overlap_samples(struct rk_arena *arena, const struct rk_samples *test,
					     const struct rk_samples *reference);
