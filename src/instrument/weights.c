#include "instrument/weights.h"

#include "binary/guess.h"

// Against a counter in line.
#define COST_OF_DETOUR 2.0
#define COST_OF_FLAGS 5.0

static double cost_on_edge(const struct rk_count_graph *graph, const struct rk_liveness *liveness,
			   const uint32_t *ways_in, const struct rk_arc *arc)
{
	const struct rk_edge *edge = &graph->body->edges[arc->index];
	bool jumps = edge->kind == RK_EDGE_TAKEN || edge->kind == RK_EDGE_TABLE ||
		     edge->kind == RK_EDGE_GUESS;
	return (jumps && ways_in[arc->to] > 1 ? COST_OF_DETOUR : 1) +
	       (rk_live_on_edge(liveness, arc->index) & RK_REGS_FLAGS ? COST_OF_FLAGS : 0);
}

double *rk_arc_costs(struct rk_arena *arena, const struct rk_count_graph *graph,
		     const struct rk_shape *shape, const struct rk_liveness *liveness,
		     const struct rk_counts *counts)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = graph->body;
	double *block = rk_arena_array(&scratch, double, body->num_blocks),
	       *edge = rk_arena_array(&scratch, double, body->num_edges),
	       *cost = rk_arena_array(arena, double, graph->arcs.len);
	uint32_t *ways_in = rk_arena_array(&scratch, uint32_t, graph->num_nodes);
	rk_guess_runs(body, shape, block, edge);
	// The estimate then only orders what the profile never saw.
	for (uint32_t b = 0; counts && b < body->num_blocks; b++) {
		block[b] = (double)counts->block[b] + block[b] / RK_HOTTEST_GUESS;
		rk_each_edge (e, body, b)
			edge[e] = (double)counts->edge[e] + edge[e] / RK_HOTTEST_GUESS;
	}
	rk_each (arc, &graph->arcs)
		ways_in[arc->to]++;
	for (uint32_t a = 0; a < graph->arcs.len; a++) {
		const struct rk_arc *arc = &graph->arcs.data[a];
		if (arc->kind == RK_ARC_ENTRY) {
			cost[a] = counts ? (double)counts->entry : 1;
		} else if (arc->kind == RK_ARC_EDGE) {
			cost[a] = edge[arc->index] * cost_on_edge(graph, liveness, ways_in, arc);
		} else if (arc->kind != RK_ARC_PAD) {
			uint32_t b = body->insns[arc->index].block;
			cost[a] = block[b];
			rk_each_edge (e, body, b)
				cost[a] = RK_MAX(
					cost[a] - (arc->kind == RK_ARC_LEAVE ? edge[e] : 0), 0);
		}
	}
	return cost;
}
