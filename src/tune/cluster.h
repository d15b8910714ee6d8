// From sample segments to ranges of weights that share a best option set.
#pragma once

#include "tune/database.h"

typedef RK_VEC(struct rk_segment) rk_segments;

// Similar segments with the same traits, by rising total weight.
struct rk_similar_loops {
	const struct rk_segment *members;
	uint32_t count;
};

typedef RK_VEC(struct rk_similar_loops) rk_segment_pool;

// Sorts `segments`, and returns their groups with the largest first.
rk_segment_pool rk_pool_segments(struct rk_arena *arena, rk_segments *segments);

// The instances at which each weight is least, and at which each is greatest.
void rk_bounds(const struct rk_segment *members, uint32_t count, uint32_t *lower, uint32_t *upper);

// Fills in the trial's speedups. It may set `stop` instead.
typedef struct rk_error *rk_try_options(void *context, struct rk_trial *trial, bool *stop);

// The mean-value method. If the bounds of the members share a best option set, they form one range.
// Otherwise the members are split at their mean total weight, and each part is treated alike.
// Trials that the template holds are not made again. After a stop it has its trials and no ranges.
RK_CHECKED struct rk_error *rk_cluster(struct rk_arena *arena, const struct rk_similar_loops *loops,
				       const struct rk_option_set *sets,
				       rk_try_options *try_options, void *context,
				       struct rk_template *template);
