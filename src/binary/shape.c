#include "binary/shape.h"

static void visit_from(struct rk_arena *arena, const struct rk_body *body, uint32_t root,
		       uint32_t *next_edge, rk_ids *stack, rk_ids *finished)
{
	next_edge[root] = body->blocks[root].first_edge;
	rk_push(arena, stack, root);
	while (stack->len) {
		uint32_t b = *rk_last(stack);
		if (next_edge[b] == body->blocks[b + 1].first_edge) {
			stack->len--;
			rk_push(arena, finished, b);
			continue;
		}
		const struct rk_edge *edge = &body->edges[next_edge[b]++];
		if (edge->kind != RK_EDGE_PHANTOM && next_edge[edge->to] == RK_NONE) {
			next_edge[edge->to] = body->blocks[edge->to].first_edge;
			rk_push(arena, stack, edge->to);
		}
	}
}

static void find_order(struct rk_arena *arena, const struct rk_body *body, struct rk_shape *shape)
{
	uint32_t *next_edge = rk_arena_ids(arena, body->num_blocks);
	rk_ids stack = {0}, finished = {0};
	for (uint32_t b = 0; b < body->num_blocks; b++)
		if (next_edge[b] == RK_NONE && (!b || body->blocks[b].flags & RK_BLOCK_PAD))
			visit_from(arena, body, b, next_edge, &stack, &finished);
	shape->order = (rk_ids){rk_arena_ids(arena, finished.len), finished.len, finished.len};
	for (uint32_t k = 0; k < finished.len; k++) {
		shape->order.data[k] = finished.data[finished.len - 1 - k];
		shape->rank[shape->order.data[k]] = k;
	}
}

// The header of the outermost loop found so far around a block, or the block itself.
static uint32_t outermost(uint32_t *merged_into, uint32_t b)
{
	while (merged_into[b] != RK_NONE) {
		if (merged_into[merged_into[b]] != RK_NONE)
			merged_into[b] = merged_into[merged_into[b]];
		b = merged_into[b];
	}
	return b;
}

static void push_sources(struct rk_arena *arena, const struct rk_body *body,
			 const struct rk_shape *shape, uint32_t b, uint32_t header, rk_ids *stack)
{
	for (uint32_t k = body->incoming.first[b]; k < body->incoming.first[b + 1]; k++) {
		const struct rk_edge *edge = &body->edges[body->incoming.item[k]];
		if (edge->kind != RK_EDGE_PHANTOM && shape->rank[edge->from] != RK_NONE &&
		    shape->rank[edge->from] >= shape->rank[header])
			rk_push(arena, stack, edge->from);
	}
}

// Inner loops come later in the order, so they are found first and then count as one block.
static void find_loops(struct rk_arena *arena, const struct rk_body *body, struct rk_shape *shape)
{
	uint32_t *merged_into = rk_arena_ids(arena, body->num_blocks),
		 *around = rk_arena_ids(arena, body->num_blocks);
	rk_ids stack = {0};
	for (uint32_t k = shape->order.len; k--;) {
		uint32_t header = shape->order.data[k];
		push_sources(arena, body, shape, header, header, &stack);
		if (stack.len)
			shape->loop[header] = header;
		while (stack.len) {
			uint32_t b = outermost(merged_into, stack.data[--stack.len]);
			if (b == header)
				continue;
			merged_into[b] = around[b] = header;
			if (shape->loop[b] == RK_NONE)
				shape->loop[b] = header;
			push_sources(arena, body, shape, b, header, &stack);
		}
	}
	rk_each (b, &shape->order)
		shape->depth[*b] = (around[*b] == RK_NONE ? 0 : shape->depth[around[*b]]) +
				   (shape->loop[*b] == *b);
}

static void find_doomed(const struct rk_body *body, struct rk_shape *shape)
{
	for (uint32_t k = shape->order.len; k--;) {
		uint32_t b = shape->order.data[k], flags = body->blocks[b].flags;
		bool doomed = !(flags & RK_BLOCK_EXITS);
		rk_each_edge (e, body, b)
			doomed &= shape->doomed[body->edges[e].to];
		shape->doomed[b] = doomed || flags & RK_BLOCK_DEAD_END;
	}
}

struct rk_shape rk_shape_of(struct rk_arena *arena, const struct rk_body *body)
{
	struct rk_shape shape = {
		.rank = rk_arena_ids(arena, body->num_blocks),
		.loop = rk_arena_ids(arena, body->num_blocks),
		.depth = rk_arena_array(arena, uint32_t, body->num_blocks),
		.doomed = rk_arena_array(arena, bool, body->num_blocks),
	};
	find_order(arena, body, &shape);
	find_loops(arena, body, &shape);
	find_doomed(body, &shape);
	return shape;
}
