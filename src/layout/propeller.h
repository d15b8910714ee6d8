// Builds an order of blocks for Propeller: clusters for the compiler, and symbols for the linker.
#pragma once

#include "layout/blocks.h"
#include "layout/names.h"
#include "model/order.h"

struct rk_propeller {
	struct rk_arena *arena;
	struct rk_name_index index;
	struct rk_block_map map;
	struct rk_order order;
	// The names that have an entry: for any module, for all modules, and with their module.
	struct rk_strings named, named_bare, named_in_module;
};

// Starts an empty order for the binary, which must outlive it.
RK_CHECKED struct rk_error *rk_propeller_init(struct rk_arena *arena,
					      const struct rk_binary *binary, unsigned version,
					      struct rk_propeller *out);
// An entry that names the function, and has its layout as the one cluster.
struct rk_clustered_function rk_propeller_entry(const struct rk_propeller *propeller,
						uint32_t function, const rk_ids *hot);
// Appends the function to the order, and its entry to the clusters. Returns false if the entry was
// left out: because it has no name, or because clang would take it for a repeat of an earlier one.
bool rk_propeller_add(struct rk_propeller *propeller, uint32_t function,
		      const struct rk_clustered_function *entry);

// All of the above, for a flow profile. The order points into the binary.
RK_CHECKED struct rk_error *rk_order_blocks(struct rk_arena *arena, const struct rk_flow *flow,
					    struct rk_order *out);
