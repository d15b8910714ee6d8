#include "binary/shape.h"

#include "base/graph.h"

static bool next_block(const void *graph, uint32_t block, uint32_t n, uint32_t *out)
{
	const struct rk_body *body = graph;
	if (n == rk_block_degree(body, block))
		return false;
	const struct rk_edge *edge = &body->edges[body->blocks[block].first_edge + n];
	*out = edge->kind == RK_EDGE_PHANTOM ? RK_NONE : edge->to;
	return true;
}

static void find_order(struct rk_arena *arena, const struct rk_body *body, struct rk_shape *shape)
{
	struct rk_walk search = rk_walk_new(arena, body->num_blocks);
	for (uint32_t b = 0; b < body->num_blocks; b++)
		if (!b || body->blocks[b].flags & RK_BLOCK_PAD)
			rk_walk_from(&search, b, next_block, body);
	rk_ids finished = search.finished;
	shape->order = (rk_ids){rk_arena_ids(arena, finished.len), finished.len, finished.len};
	for (uint32_t k = 0; k < finished.len; k++) {
		shape->order.data[k] = finished.data[finished.len - 1 - k];
		shape->rank[shape->order.data[k]] = k;
	}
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
	uint32_t *merged_into = rk_arena_ids(arena, body->num_blocks), *around = shape->around;
	rk_ids stack = {0};
	for (uint32_t k = shape->order.len; k--;) {
		uint32_t header = shape->order.data[k];
		push_sources(arena, body, shape, header, header, &stack);
		if (stack.len)
			shape->loop[header] = header;
		while (stack.len) {
			// The header of the outermost loop found so far around it, or itself.
			uint32_t b = rk_root_of(merged_into, stack.data[--stack.len]);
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
		.around = rk_arena_ids(arena, body->num_blocks),
		.depth = rk_arena_array(arena, uint32_t, body->num_blocks),
		.doomed = rk_arena_array(arena, bool, body->num_blocks),
	};
	find_order(arena, body, &shape);
	find_loops(arena, body, &shape);
	find_doomed(body, &shape);
	return shape;
}
