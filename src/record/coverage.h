// Makes up for the bursts that cannot reach into code, because all bursts end shortly before it.
#pragma once

#include "base/map.h"
#include "base/vec.h"

// All zeros is empty.
struct rk_coverage {
	uint64_t bursts;
	struct rk_map by_place;
	RK_VEC(struct rk_approach) approaches;
};

// Takes a burst of `length` branches that ended at `place`, or at the `full` length. `weights` has
// the burst's weight for each of its branches, and gets the weights to count them with.
void rk_coverage_weigh(struct rk_arena *arena, struct rk_coverage *coverage, uint64_t place,
		       uint32_t length, uint32_t full, uint64_t *weights);
