// The call graph of a flow profile, and the order of functions that follows from it.
#pragma once

#include "layout/blocks.h"

struct rk_call_graph {
	struct rk_graph graph;
	rk_ids functions; // [node] all that ran, by address
};

// A split-off part is a node of its own, unless `layouts` will split its function anew. `layouts`
// is indexed by function and may be NULL.
struct rk_call_graph rk_call_graph_of(struct rk_arena *arena, const struct rk_flow *flow,
				      const struct rk_block_layout *layouts);
// The functions that ran, in the order in which to link them.
rk_ids rk_layout_functions(struct rk_arena *arena, const struct rk_flow *flow,
			   const struct rk_block_layout *layouts);
