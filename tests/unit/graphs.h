// Bodies that are only a graph, with one instruction in each block.
#pragma once

#include "model/counts.h"
#include "unit.h"

// `successors` has a list for each block. A block without any returns. Of two successors, the
// second must be the next block.
static inline struct rk_body *graph_body(struct rk_arena *arena, const rk_ids *successors,
					 uint32_t count)
{
	static const uint8_t insn_kinds[] = {RK_INSN_RETURN, RK_INSN_JUMP, RK_INSN_BRANCH,
					     RK_INSN_INDIRECT_JUMP};
	size_t num_edges = 0;
	for (uint32_t b = 0; b < count; b++)
		num_edges += successors[b].len;
	struct rk_body *body = rk_arena_new(arena, struct rk_body);
	*body = (struct rk_body){
		.num_insns = count,
		.num_blocks = count,
		.num_scopes = 1,
		.insns = rk_arena_array(arena, struct rk_insn, count),
		.blocks = rk_arena_array(arena, struct rk_block, count + 1),
		.edges = rk_arena_array(arena, struct rk_edge, num_edges),
		.scopes = rk_arena_new(arena, struct rk_scope),
	};
	for (uint32_t b = 0; b < count; b++) {
		uint32_t degree = successors[b].len;
		body->insns[b] = (struct rk_insn){.offset = b,
						  .callee = RK_NONE,
						  .block = b,
						  .kind = insn_kinds[RK_MIN(degree, 3)]};
		body->blocks[b] =
			(struct rk_block){b, body->num_edges, degree ? 0 : RK_BLOCK_EXITS};
		for (uint32_t i = 0; i < degree; i++) {
			uint32_t kind = degree == 1 ? RK_EDGE_JUMP : RK_EDGE_TABLE;
			if (degree == 2)
				kind = i ? RK_EDGE_NOT_TAKEN : RK_EDGE_TAKEN;
			body->edges[body->num_edges++] =
				(struct rk_edge){b, successors[b].data[i], kind};
		}
	}
	body->blocks[count] = (struct rk_block){count, body->num_edges, 0};
	rk_body_index(arena, body);
	return body;
}

// Each block but the last leads to the next, and most branch too: forwards, or one in `loop_rarity`
// back.
static inline struct rk_body *random_graph(struct rk_arena *arena, uint32_t count,
					   uint32_t loop_rarity)
{
	rk_ids *successors = rk_arena_array(arena, rk_ids, count);
	for (uint32_t b = 0; b + 1 < count; b++) {
		if (b && !random_below(loop_rarity))
			rk_push(arena, &successors[b], b - random_below(RK_MIN(b, 4)));
		else if (b + 2 < count && random_below(4))
			rk_push(arena, &successors[b],
				b + 2 + random_below(RK_MIN(count - b - 2, 5)));
		rk_push(arena, &successors[b], b + 1);
	}
	return graph_body(arena, successors, count);
}

// The counts of real runs, in which each edge is chosen in proportion to a weight of its own.
static inline struct rk_counts *random_runs(struct rk_arena *arena, const struct rk_body *body,
					    uint32_t runs)
{
	uint32_t *weight = rk_arena_array(arena, uint32_t, body->num_edges),
		 *total = rk_arena_array(arena, uint32_t, body->num_blocks);
	for (uint32_t e = 0; e < body->num_edges; e++)
		total[body->edges[e].from] += weight[e] = 1 + random_below(9);
	struct rk_counts *counts = rk_counts_new(arena, body);
	counts->entry = counts->block[0] = runs;
	while (runs--) {
		for (uint32_t b = 0; total[b]; counts->block[b]++) {
			uint32_t e = body->blocks[b].first_edge;
			for (uint32_t draw = random_below(total[b]); draw >= weight[e]; e++)
				draw -= weight[e];
			counts->edge[e]++;
			b = body->edges[e].to;
		}
	}
	return counts;
}

static inline void assert_conserves_flow(const struct rk_body *body, const struct rk_counts *counts)
{
	RK_SCRATCH scratch = {0};
	uint64_t *in = rk_arena_array(&scratch, uint64_t, body->num_blocks),
		 *out = rk_arena_array(&scratch, uint64_t, body->num_blocks);
	in[0] = counts->entry;
	for (uint32_t e = 0; e < body->num_edges; e++) {
		assert_true(counts->edge[e] <= RK_COUNT_MAX);
		out[body->edges[e].from] += counts->edge[e];
		in[body->edges[e].to] += counts->edge[e];
	}
	for (uint32_t b = 0; b < body->num_blocks; b++) {
		assert_true(counts->block[b] <= RK_COUNT_MAX);
		assert_int_equal(in[b], counts->block[b]);
		if (rk_block_degree(body, b))
			assert_int_equal(out[b], counts->block[b]);
	}
}
