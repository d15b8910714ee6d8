#include "model/counted/graph.h"

#include "base/graph.h"
#include "binary/reach.h"

static uint32_t add_arc(struct rk_arena *arena, struct rk_count_graph *graph, struct rk_arc arc)
{
	rk_push(arena, &graph->arcs, arc);
	return graph->arcs.len - 1;
}

static uint32_t first_node(const struct rk_count_graph *graph, uint32_t block)
{
	return graph->node[graph->body->blocks[block].first_insn];
}

static void add_block(struct rk_arena *arena, struct rk_count_graph *graph, uint32_t block,
		      const bool *unsure)
{
	const struct rk_body *body = graph->body;
	uint32_t node = first_node(graph, block), last = body->blocks[block + 1].first_insn - 1;
	graph->first_arc[node] = graph->arcs.len;
	for (uint32_t i = body->blocks[block].first_insn; i <= last; i++) {
		if (unsure[i] || body->insns[i].kind == RK_INSN_TRAP)
			graph->of_losing[i] =
				add_arc(arena, graph, (struct rk_arc){node, 0, RK_ARC_LOST, i});
		if (!unsure[i])
			continue;
		if (i == last && !rk_block_degree(body, block))
			return;
		graph->of_return[i] =
			add_arc(arena, graph, (struct rk_arc){node, node + 1, RK_ARC_RETURNED, i});
		graph->first_arc[++node] = graph->arcs.len;
	}
	rk_each_edge (e, body, block)
		graph->of_edge[e] =
			add_arc(arena, graph,
				(struct rk_arc){node, first_node(graph, body->edges[e].to),
						RK_ARC_EDGE, e});
	if (rk_block_leaves(body, block))
		graph->of_leaving[last] =
			add_arc(arena, graph, (struct rk_arc){node, 0, RK_ARC_LEAVE, last});
}

struct rk_count_graph rk_count_graph_of(struct rk_arena *arena, const struct rk_body *body,
					const bool *unsure)
{
	struct rk_count_graph graph = {.body = body,
				       .num_nodes = 1,
				       .node = rk_arena_ids(arena, body->num_insns),
				       .of_edge = rk_arena_ids(arena, body->num_edges),
				       .of_pad = rk_arena_ids(arena, body->num_blocks),
				       .of_return = rk_arena_ids(arena, body->num_insns),
				       .of_leaving = rk_arena_ids(arena, body->num_insns),
				       .of_losing = rk_arena_ids(arena, body->num_insns)};
	const bool *reached = rk_body_reached(arena, body);
	for (uint32_t i = 0; i < body->num_insns; i++) {
		uint32_t block = body->insns[i].block;
		bool is_last = i + 1 == body->blocks[block + 1].first_insn;
		if (!reached[block])
			continue;
		graph.node[i] = graph.num_nodes;
		graph.num_nodes += is_last;
		graph.num_nodes += unsure[i] && (!is_last || rk_block_degree(body, block));
	}
	graph.first_arc = rk_arena_array(arena, uint32_t, graph.num_nodes + 1);
	add_arc(arena, &graph, (struct rk_arc){0, first_node(&graph, 0), RK_ARC_ENTRY, 0});
	for (uint32_t b = 0; b < body->num_blocks; b++)
		if (body->blocks[b].flags & RK_BLOCK_PAD)
			graph.of_pad[b] =
				add_arc(arena, &graph,
					(struct rk_arc){0, first_node(&graph, b), RK_ARC_PAD, b});
	for (uint32_t b = 0; b < body->num_blocks; b++)
		if (reached[b])
			add_block(arena, &graph, b, unsure);
	graph.first_arc[graph.num_nodes] = graph.arcs.len;
	return graph;
}

bool *rk_spanning_tree(struct rk_arena *arena, const struct rk_count_graph *graph,
		       const double *weight)
{
	RK_SCRATCH scratch = {0};
	rk_keys heaviest = {0};
	for (uint32_t a = 0; a < graph->arcs.len; a++) {
		// The bits of numbers that are not negative sort as the numbers do.
		float rounded = (float)RK_MIN(weight[a], 1e38);
		uint32_t bits;
		memcpy(&bits, &rounded, sizeof(bits));
		if (weight[a] >= 0)
			rk_push(&scratch, &heaviest, rk_pair(~bits, a));
	}
	rk_keys_sort(heaviest.data, heaviest.len);
	bool *in_tree = rk_arena_array(arena, bool, graph->arcs.len);
	uint32_t *parent = rk_arena_ids(&scratch, graph->num_nodes);
	rk_each (key, &heaviest) {
		const struct rk_arc *arc = &graph->arcs.data[rk_low(*key)];
		uint32_t from = rk_root_of(parent, arc->from), to = rk_root_of(parent, arc->to);
		if ((in_tree[rk_low(*key)] = from != to))
			parent[RK_MAX(from, to)] = RK_MIN(from, to);
	}
	return in_tree;
}

// A node with one unknown arc settles that arc, which may leave its other end with only one.
void rk_count_graph_solve(const struct rk_count_graph *graph, const bool *known, int64_t *flow)
{
	RK_SCRATCH scratch = {0};
	struct node {
		uint64_t surplus;
		uint32_t num_unknown, unknown; // the arcs' numbers, xored
	} *nodes = rk_arena_array(&scratch, struct node, graph->num_nodes);
	for (uint32_t a = 0; a < graph->arcs.len; a++) {
		struct node *from = &nodes[graph->arcs.data[a].from],
			    *to = &nodes[graph->arcs.data[a].to];
		if (known[a]) {
			from->surplus -= (uint64_t)flow[a];
			to->surplus += (uint64_t)flow[a];
		} else {
			from->num_unknown++, to->num_unknown++;
			from->unknown ^= a, to->unknown ^= a;
		}
	}
	for (uint32_t start = 1; start < graph->num_nodes; start++)
		for (uint32_t n = start; n && nodes[n].num_unknown == 1;) {
			uint32_t a = nodes[n].unknown;
			const struct rk_arc *arc = &graph->arcs.data[a];
			uint32_t other = arc->from == n ? arc->to : arc->from;
			flow[a] = (int64_t)(arc->from == n ? nodes[n].surplus : -nodes[n].surplus);
			nodes[n].num_unknown = 0;
			nodes[other].surplus += nodes[n].surplus;
			nodes[other].num_unknown--;
			nodes[other].unknown ^= a;
			n = other;
		}
}
