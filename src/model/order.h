// Where code should go: the order of functions for a linker, and of blocks for a compiler.
#pragma once

#include "base/str.h"

struct rk_cluster_block {
	uint32_t id;
	uint32_t clone; // 0: the block itself
	bool starts_cluster;
};

// The count of the edge between two blocks, or of a block if `to` is RK_NONE.
struct rk_cluster_count {
	uint32_t from, to;
	uint64_t count;
};

struct rk_clustered_function {
	rk_names names;
	const char *module; // tells static functions of one name apart; may be NULL
	RK_VEC(struct rk_cluster_block) blocks;
	// Lines as they were read: paths to clone; and counts, hashes and prefetch hints.
	rk_names paths, notes;
	RK_VEC(struct rk_cluster_count) counts; // from the notes
};

struct rk_clusters {
	unsigned version;
	RK_VEC(struct rk_clustered_function) functions;
};

struct rk_named_call {
	const char *caller, *callee;
	uint64_t count;
};

// An order that was read has only what its format holds.
struct rk_order {
	rk_names symbols;
	// Of an order of functions.
	RK_VEC(rk_names) sections; // for each function in turn, the input sections that may hold it
	RK_VEC(struct rk_named_call) calls;
	// Of an order of blocks.
	struct rk_clusters clusters;
	rk_names cold_symbols; // the parts that the clusters leave over
};
