#include "layout/functions.h"

struct builder {
	const struct rk_flow *flow;
	const struct rk_block_layout *layouts;
	double *heat;	   // [function]
	uint32_t *node_of; // [function]
};

static bool has_layout(const struct builder *b, uint32_t f)
{
	return b->layouts && b->layouts[f].hot.len;
}

// The symbol under which an instruction will be linked.
static uint32_t home_of(const struct builder *b, uint32_t f, uint32_t insn)
{
	const struct rk_binary *binary = rk_binary_of(b->flow->program);
	return has_layout(b, f)
		       ? f
		       : rk_binary_spot(binary, f, binary->bodies[f]->insns[insn].offset).function;
}

static void add_heat(struct builder *b, uint32_t f)
{
	const struct rk_binary *binary = rk_binary_of(b->flow->program);
	const struct rk_body *body = binary->bodies[f];
	const struct rk_counts *counts = b->flow->counts[f];
	for (uint32_t block = 0; block < body->num_blocks; block++)
		b->heat[home_of(b, f, body->blocks[block].first_insn)] +=
			rk_block_weight(body, counts, block);
	// Of a function that could not be decoded, only the calls are known.
	rk_each (call, &counts->calls)
		if (call->callee != RK_NONE && rk_binary_has_body(binary, call->callee) &&
		    !b->flow->counts[call->callee])
			b->heat[call->callee] += (double)call->count;
}

static void connect(struct rk_arena *arena, const struct builder *b, struct rk_graph *graph,
		    uint32_t from, uint32_t to, uint64_t count)
{
	if (to != RK_NONE && b->node_of[from] != RK_NONE && b->node_of[to] != RK_NONE)
		rk_graph_connect(
			arena, graph,
			(struct rk_transfer){b->node_of[from], b->node_of[to], count, false});
}

static void add_arcs(struct rk_arena *arena, const struct builder *b, uint32_t f,
		     struct rk_graph *graph)
{
	const struct rk_body *body = b->flow->program->bodies[f];
	const struct rk_counts *counts = b->flow->counts[f];
	rk_each (call, &counts->calls)
		connect(arena, b, graph, home_of(b, f, call->insn), call->callee, call->count);
	if (rk_program_function(b->flow->program, f)->next_part == RK_NONE)
		return;
	for (uint32_t e = 0; e < body->num_edges; e++)
		connect(arena, b, graph,
			home_of(b, f, body->blocks[body->edges[e].from].first_insn),
			home_of(b, f, body->blocks[body->edges[e].to].first_insn), counts->edge[e]);
}

struct rk_call_graph rk_call_graph_of(struct rk_arena *arena, const struct rk_flow *flow,
				      const struct rk_block_layout *layouts)
{
	RK_SCRATCH scratch = {0};
	uint32_t count = rk_num_functions(flow->program);
	struct builder b = {flow, layouts, rk_arena_array(&scratch, double, count),
			    rk_arena_ids(&scratch, count)};
	struct rk_call_graph calls = {0};
	for (uint32_t f = 0; f < count; f++)
		if (flow->counts[f])
			add_heat(&b, f);
	for (uint32_t f = 0; f < count; f++) {
		if (b.heat[f] <= 0)
			continue;
		uint32_t size = has_layout(&b, f) ? layouts[f].hot_size
						  : rk_program_function(flow->program, f)->size;
		b.node_of[f] = calls.functions.len;
		rk_push(arena, &calls.functions, f);
		rk_push(arena, &calls.graph.nodes, (struct rk_node){size, b.heat[f]});
	}
	for (uint32_t f = 0; f < count; f++)
		if (flow->counts[f])
			add_arcs(arena, &b, f, &calls.graph);
	return calls;
}

rk_ids rk_layout_functions(struct rk_arena *arena, const struct rk_flow *flow,
			   const struct rk_block_layout *layouts)
{
	RK_SCRATCH scratch = {0};
	struct rk_call_graph calls = rk_call_graph_of(&scratch, flow, layouts);
	rk_ids order = {rk_graph_order_functions(arena, &calls.graph), calls.functions.len,
			calls.functions.len};
	rk_each (node, &order)
		*node = calls.functions.data[*node];
	return order;
}
