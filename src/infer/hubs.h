// Keeps dense graphs small. An interpreter with a dispatch jump in each of n handlers has n * n
// edges. For the flow solver, one node stands for all those jumps, which leaves 2n.
#pragma once

#include "model/counts.h"

// Blocks that all have the same many successors.
struct rk_hubs {
	uint32_t count;
	uint32_t *of_block; // RK_NONE for most
	struct rk_groups members;
};

struct rk_hubs rk_hubs_of(struct rk_arena *arena, const struct rk_body *body);

// Sets the counts of a hub's edges, in about the proportions of `targets`. `leaving` has what each
// member sends, and `arriving` what each successor gets; they have the same sum, and are used up.
void rk_hub_spread(const struct rk_body *body, const struct rk_hubs *hubs, uint32_t hub,
		   const struct rk_estimate *targets, uint64_t *leaving, uint64_t *arriving,
		   uint64_t *edge_counts);
