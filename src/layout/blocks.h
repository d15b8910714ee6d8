// Lays out each function in the compiler's own blocks.
#pragma once

#include "layout/block_map.h"
#include "layout/graph.h"
#include "model/flow.h"

struct rk_block_layout {
	rk_ids hot;	   // block IDs in their new order; the rest are split off
	uint32_t hot_size; // in bytes
};

// [function] Empty where nothing is known of the function's inside, or where the map lacks it.
// The result lives in the pool of the flow's binary.
struct rk_block_layout *rk_layout_all_blocks(const struct rk_flow *flow,
					     const struct rk_block_map *map);
