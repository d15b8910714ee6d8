#include "binary/regions.h"

enum {
	MAX_CLIMB = 64, // steps up a tree; further than that, two blocks count as unrelated
	FAR = 1 << 20,
};

static bool goes_on(const struct rk_shape *shape, const struct rk_edge *edge)
{
	return edge->kind != RK_EDGE_PHANTOM && shape->rank[edge->from] != RK_NONE &&
	       !rk_edge_goes_back(shape, edge);
}

// The nearest common ancestor in a tree whose parents come earlier in the order, or else later.
static uint32_t meet(const struct rk_shape *shape, const uint32_t *parent, bool earlier, uint32_t a,
		     uint32_t b)
{
	for (unsigned step = 0; a != b; step++) {
		if (a == RK_NONE || b == RK_NONE || step == MAX_CLIMB)
			return RK_NONE;
		if ((shape->rank[a] > shape->rank[b]) == earlier)
			a = parent[a];
		else
			b = parent[b];
	}
	return a;
}

static void look_back(const struct rk_body *body, const struct rk_shape *shape, uint32_t b,
		      struct rk_regions *regions)
{
	bool first = true;
	for (uint32_t k = body->incoming.first[b]; k < body->incoming.first[b + 1]; k++) {
		const struct rk_edge *edge = &body->edges[body->incoming.item[k]];
		if (!goes_on(shape, edge))
			continue;
		uint32_t branches =
			regions->from_entry[edge->from] + (rk_block_degree(body, edge->from) > 1);
		regions->from_entry[b] =
			first ? branches : RK_MIN(regions->from_entry[b], branches);
		regions->dominator[b] = first ? edge->from
					      : meet(shape, regions->dominator, true,
						     regions->dominator[b], edge->from);
		first = false;
	}
}

// Ways into dead ends do not count, or no test with an assertion behind it would have a join.
static void look_ahead(const struct rk_body *body, const struct rk_shape *shape, uint32_t b,
		       struct rk_regions *regions)
{
	bool first = true;
	uint32_t nearest = body->blocks[b].flags & RK_BLOCK_EXITS ? 0 : FAR;
	rk_each_edge (e, body, b) {
		uint32_t to = body->edges[e].to;
		if (!goes_on(shape, &body->edges[e]) || shape->doomed[to])
			continue;
		nearest = RK_MIN(nearest, regions->to_exit[to]);
		regions->join[b] =
			first ? to : meet(shape, regions->join, false, regions->join[b], to);
		first = false;
	}
	regions->to_exit[b] = RK_MIN(nearest + rk_block_length(body, b), FAR);
}

static void add_to_region(const struct rk_body *body, const struct rk_shape *shape, uint32_t b,
			  struct rk_regions *regions)
{
	struct rk_region *own = &regions->below[b];
	rk_each_insn (i, body, b) {
		own->insns += body->insns[i].kind != RK_INSN_NOP;
		own->calls += rk_insn_calls(body, &body->insns[i]);
		own->stores += body->insns[i].kind == RK_INSN_STORE;
	}
	own->forks += rk_block_degree(body, b) > 1;
	own->loops += shape->loop[b] == b;
	own->exits += (body->blocks[b].flags & RK_BLOCK_EXITS) != 0;
	if (regions->dominator[b] == RK_NONE)
		return;
	struct rk_region *above = &regions->below[regions->dominator[b]];
	*above = (struct rk_region){above->insns + own->insns,	 above->calls + own->calls,
				    above->stores + own->stores, above->forks + own->forks,
				    above->loops + own->loops,	 above->exits + own->exits};
}

struct rk_regions rk_regions_of(struct rk_arena *arena, const struct rk_body *body,
				const struct rk_shape *shape)
{
	struct rk_regions regions = {
		.dominator = rk_arena_ids(arena, body->num_blocks),
		.join = rk_arena_ids(arena, body->num_blocks),
		.below = rk_arena_array(arena, struct rk_region, body->num_blocks),
		.to_exit = rk_arena_array(arena, uint32_t, body->num_blocks),
		.from_entry = rk_arena_array(arena, uint32_t, body->num_blocks),
	};
	rk_each (b, &shape->order)
		look_back(body, shape, *b, &regions);
	for (uint32_t k = shape->order.len; k--;) {
		look_ahead(body, shape, shape->order.data[k], &regions);
		add_to_region(body, shape, shape->order.data[k], &regions);
	}
	return regions;
}
