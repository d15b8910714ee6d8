// What lies behind each block of a function: the code that only it leads to, and where the ways out
// of it meet again. Edges that go back are left out, so one pass in each direction is enough.
#pragma once

#include "binary/shape.h"

// A block and all that it dominates.
struct rk_region {
	uint32_t insns, calls, stores, forks, loops, exits;
};

struct rk_regions {
	uint32_t *dominator;	 // [block] the nearest; RK_NONE for the entry and for landing pads
	uint32_t *join;		 // [block] its nearest post-dominator, or RK_NONE
	struct rk_region *below; // [block]
	uint32_t *to_exit;	 // [block] the fewest instructions from its start to an exit
	uint32_t *from_entry;	 // [block] the fewest branches before it
};

struct rk_regions rk_regions_of(struct rk_arena *arena, const struct rk_body *body,
				const struct rk_shape *shape);
