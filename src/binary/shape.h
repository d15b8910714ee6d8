// What a function's graph says about its runs: their order, their loops and their dead ends.
#pragma once

#include "binary/body.h"

struct rk_shape {
	rk_ids order;	  // reverse postorder of the blocks that the entry or a landing pad reaches
	uint32_t *rank;	  // [block] in `order`, or RK_NONE
	uint32_t *loop;	  // [block] the header of its innermost loop, or RK_NONE
	uint32_t *around; // [block] of a header, that of the next loop outside, or RK_NONE
	uint32_t *depth;  // [block] loops around it
	bool *doomed;	  // [block] every way on ends in a trap or a call that never returns
};

struct rk_shape rk_shape_of(struct rk_arena *arena, const struct rk_body *body);

static inline bool rk_loop_holds(const struct rk_shape *shape, uint32_t header, uint32_t block)
{
	uint32_t loop = shape->loop[block];
	while (loop != RK_NONE && loop != header)
		loop = shape->around[loop];
	return loop == header;
}

static inline bool rk_edge_goes_back(const struct rk_shape *shape, const struct rk_edge *edge)
{
	return shape->rank[edge->to] <= shape->rank[edge->from];
}
