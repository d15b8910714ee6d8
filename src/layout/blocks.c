// Our blocks are not the compiler's. One of its blocks may end in two jumps, and so hold two of
// ours; one of ours may run through several of its own, as after a call that can throw; and padding
// belongs to none. So counts move to its blocks by way of instructions.
#include "layout/blocks.h"

struct translation {
	struct rk_arena *arena;
	const struct rk_body *body;
	const struct rk_counts *counts;
	rk_mapped_blocks blocks;
	const uint32_t *block_of; // [insn]
	uint32_t *node_of;	  // [mapped block] RK_NONE if it is cold
	rk_ids block_of_node;
	struct rk_graph graph;
};

// Landing pads stay cold: the compiler must keep them all in one section, and a throw costs far
// more than a jump.
static void add_nodes(struct translation *t)
{
	uint64_t *count = rk_arena_array(t->arena, uint64_t, t->blocks.len);
	for (uint32_t i = 0; i < t->body->num_insns; i++)
		if (t->block_of[i] != RK_NONE)
			count[t->block_of[i]] = RK_MAX(count[t->block_of[i]],
						       t->counts->block[t->body->insns[i].block]);
	for (uint32_t b = 0; b < t->blocks.len; b++) {
		const struct rk_mapped_block *block = &t->blocks.data[b];
		if (b != t->block_of[0] && (!count[b] || block->flags & RK_MAPPED_PAD))
			continue;
		t->node_of[b] = t->graph.nodes.len;
		rk_push(t->arena, &t->block_of_node, b);
		rk_push(t->arena, &t->graph.nodes,
			(struct rk_node){block->size, (double)count[b] * block->size});
	}
}

static void connect(struct translation *t, uint32_t from, uint32_t to, uint64_t count,
		    bool indirect)
{
	if (from != RK_NONE && to != RK_NONE && t->node_of[from] != RK_NONE &&
	    t->node_of[to] != RK_NONE)
		rk_graph_connect(
			t->arena, &t->graph,
			(struct rk_transfer){t->node_of[from], t->node_of[to], count, indirect});
}

// The mapped block that control reaches at the start of one of ours, past any padding.
static uint32_t arrival(const struct translation *t, uint32_t block)
{
	uint32_t i = t->body->blocks[block].first_insn;
	while (i + 1 < t->body->num_insns && i < t->body->blocks[block + 1].first_insn &&
	       t->block_of[i] == RK_NONE)
		i++;
	return t->block_of[i];
}

static void add_arcs(struct translation *t, uint32_t b)
{
	const struct rk_body *body = t->body;
	uint32_t last = RK_NONE;
	for (uint32_t i = body->blocks[b].first_insn; i < body->blocks[b + 1].first_insn; i++) {
		if (t->block_of[i] == RK_NONE || t->block_of[i] == last)
			continue;
		if (last != RK_NONE && t->blocks.data[last].flags & RK_MAPPED_FALLS)
			connect(t, last, t->block_of[i], t->counts->block[b], false);
		last = t->block_of[i];
	}
	rk_each_edge (e, body, b)
		if (t->counts->edge[e])
			connect(t, last, arrival(t, body->edges[e].to), t->counts->edge[e],
				rk_block_last(body, b)->kind == RK_INSN_INDIRECT_JUMP);
}

// A block without code shares its address with the next one, so they stay together.
static uint32_t first_empty_before(const rk_mapped_blocks *blocks, uint32_t b)
{
	while (b && !blocks->data[b - 1].size &&
	       (b == 1 ||
		(blocks->data[b - 1].flags & (RK_MAPPED_FALLS | RK_MAPPED_PAD)) == RK_MAPPED_FALLS))
		b--;
	return b;
}

static struct rk_block_layout layout_of(struct rk_arena *arena, const struct rk_flow *flow,
					const struct rk_block_map *map, uint32_t function)
{
	RK_SCRATCH scratch = {0};
	struct rk_block_layout layout = {0};
	struct translation t = {
		.arena = &scratch,
		.body = flow->program->bodies[function],
		.counts = flow->counts[function],
		.blocks = rk_block_map_find(map, rk_binary_of(flow->program), function)};
	if (!t.counts || t.counts->opaque || !t.blocks.len)
		return layout;
	t.block_of = rk_block_map_locate(&scratch, rk_binary_of(flow->program), function, t.blocks);
	if (t.block_of[0] == RK_NONE || first_empty_before(&t.blocks, t.block_of[0]))
		return layout;
	t.node_of = rk_arena_ids(&scratch, t.blocks.len);
	add_nodes(&t);
	for (uint32_t b = 0; b < t.body->num_blocks; b++)
		add_arcs(&t, b);
	const uint32_t *order = rk_graph_order_blocks(&scratch, &t.graph);
	for (uint32_t i = 0; i < t.graph.nodes.len; i++) {
		uint32_t last = t.block_of_node.data[order[i]];
		for (uint32_t b = first_empty_before(&t.blocks, last); b <= last; b++)
			rk_push(&scratch, &layout.hot, t.blocks.data[b].id);
		layout.hot_size += t.blocks.data[last].size;
	}
	rk_vec_keep(arena, &layout.hot);
	return layout;
}

struct batch {
	const struct rk_flow *flow;
	const struct rk_block_map *map;
	const uint32_t *functions;
	struct rk_block_layout *layouts;
};

static void lay_out(void *context, struct rk_worker *worker, uint32_t item)
{
	struct batch *batch = context;
	uint32_t f = batch->functions[item];
	batch->layouts[f] = layout_of(&worker->arena, batch->flow, batch->map, f);
}

struct rk_block_layout *rk_layout_all_blocks(const struct rk_flow *flow,
					     const struct rk_block_map *map)
{
	RK_SCRATCH scratch = {0};
	const struct rk_binary *binary = rk_binary_of(flow->program);
	rk_keys sized = {0};
	for (uint32_t f = 0; f < rk_binary_num_functions(binary); f++)
		if (flow->counts[f])
			rk_push(&scratch, &sized, rk_pair(binary->bodies[f]->num_blocks, f));
	struct batch batch = {flow, map, rk_largest_first(&scratch, &sized),
			      rk_arena_array(&rk_pool_caller(binary->pool)->arena,
					     struct rk_block_layout,
					     rk_binary_num_functions(binary))};
	rk_pool_run(binary->pool, "laying out blocks", sized.len, lay_out, &batch);
	return batch.layouts;
}
