// Builds Propeller's two files: the clusters for the compiler, and the symbol order for the linker.
#pragma once

#include "layout/blocks.h"
#include "layout/clusters.h"

struct rk_propeller {
	struct rk_arena *arena;
	struct rk_name_index index;
	struct rk_block_map map;
	struct rk_clusters clusters;
	rk_names hot_symbols, cold_symbols;
	// The names that have an entry: for any module, for all modules, and with their module.
	struct rk_strings named, named_bare, named_in_module;
};

// Starts empty files for the binary, which must outlive them.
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
// `symbol_order` may be NULL.
void rk_propeller_finish(const struct rk_propeller *propeller, FILE *clusters, FILE *symbol_order);

// All of the above, for a flow profile.
RK_CHECKED struct rk_error *rk_propeller_write(FILE *clusters, FILE *symbol_order,
					       const struct rk_flow *flow);
