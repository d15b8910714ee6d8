// Lays out one function in the compiler's own blocks.
#pragma once

#include "layout/block_map.h"
#include "layout/graph.h"
#include "model/flow.h"

struct rk_block_layout {
	rk_ids hot;	   // block IDs in their new order; the rest are split off
	uint32_t hot_size; // in bytes
};

// Empty if nothing is known of the function's inside, or if the map lacks it.
struct rk_block_layout rk_layout_blocks(struct rk_arena *arena, const struct rk_flow *flow,
					const struct rk_block_map *map, uint32_t function);
// The same for every function of the binary, in parallel. The result lives in its pool.
struct rk_block_layout *rk_layout_all_blocks(const struct rk_flow *flow,
					     const struct rk_block_map *map);
