// Propeller's cluster file, for clang's -fbasic-block-sections=list=FILE. Each cluster of a
// function becomes a section with its blocks in that order, and the blocks in none become
// FUNCTION.cold.
//
//	v1		version 0 has no such line, and says:
//	m demo.c
//	f work alias	!work/alias M=demo.c
//	c0 1 3		!!0 1 3
//	c4		!!4
#pragma once

#include "layout/names.h"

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

RK_CHECKED struct rk_error *rk_clusters_parse(struct rk_arena *arena, const char *path,
					      struct rk_str text, struct rk_clusters *out);
void rk_clusters_write(FILE *stream, const struct rk_clusters *clusters);
