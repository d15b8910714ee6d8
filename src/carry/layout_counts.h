// A layout has no counts, but matching needs some. These make up counts that agree with it.
#pragma once

#include "layout/block_map.h"
#include "model/flow.h"
#include "model/order.h"

// What a layout says of one function of the binary.
struct rk_listed {
	bool is_listed;
	const struct rk_clustered_function *entry; // NULL if only the function is listed
	rk_mapped_blocks blocks;
};

// `listed` is indexed by function.
RK_CHECKED struct rk_error *rk_layout_counts(struct rk_binary *binary,
					     const struct rk_listed *listed, struct rk_flow *out);
