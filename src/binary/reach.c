#include "binary/reach.h"

bool *rk_body_reached(struct rk_arena *arena, const struct rk_body *body)
{
	RK_SCRATCH scratch = {0};
	bool *reached = rk_arena_array(arena, bool, body->num_blocks);
	rk_ids waiting = {0};
	for (uint32_t b = 0; b < body->num_blocks; b++)
		if ((reached[b] = !b || body->blocks[b].flags & RK_BLOCK_PAD))
			rk_push(&scratch, &waiting, b);
	while (waiting.len) {
		uint32_t b = waiting.data[--waiting.len];
		rk_each_edge (e, body, b) {
			if (!reached[body->edges[e].to])
				rk_push(&scratch, &waiting, body->edges[e].to);
			reached[body->edges[e].to] = true;
		}
	}
	return reached;
}

uint32_t rk_block_jump_edge(const struct rk_body *body, uint32_t block)
{
	uint32_t first = body->blocks[block].first_edge;
	// A branch to the next block has one edge for both its ways.
	return rk_block_degree(body, block) && rk_block_last(body, block)->callee == RK_NONE
		       ? first
		       : RK_NONE;
}

uint32_t rk_block_next_edge(const struct rk_body *body, uint32_t block)
{
	uint32_t last = body->blocks[block + 1].first_edge - 1;
	return rk_block_degree(body, block) && body->edges[last].kind != RK_EDGE_TAKEN &&
			       body->edges[last].kind != RK_EDGE_JUMP
		       ? last
		       : RK_NONE;
}

bool rk_block_leaves(const struct rk_body *body, uint32_t block)
{
	switch (rk_block_last(body, block)->kind) {
	case RK_INSN_TRAP:
		return false;
	case RK_INSN_INDIRECT_JUMP:
		return true;
	case RK_INSN_BRANCH:
		return rk_block_jump_edge(body, block) == RK_NONE ||
		       rk_block_next_edge(body, block) == RK_NONE;
	default:
		return !rk_block_degree(body, block);
	}
}
