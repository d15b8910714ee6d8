#include "layout/graph.h"

void rk_graph_connect(struct rk_arena *arena, struct rk_graph *graph, struct rk_transfer arc)
{
	if (arc.from == arc.to || !arc.count)
		return;
	uint32_t id = rk_map_number(arena, &graph->by_ends, rk_pair(arc.from, arc.to));
	if (id == graph->arcs.len)
		rk_push(arena, &graph->arcs, arc);
	else
		graph->arcs.data[id].count = rk_count_add(graph->arcs.data[id].count, arc.count);
}

static int compare_runs(const void *left, const void *right)
{
	const struct rk_stretch *a = left, *b = right;
	int order = RK_COMPARE(b->density, a->density);
	return order ? order : RK_COMPARE(a->head, b->head);
}

uint32_t *rk_stretches_flatten(struct rk_arena *arena, struct rk_stretch *runs, uint32_t num_runs,
			       const uint32_t *next, uint32_t num_nodes)
{
	rk_sort(runs, num_runs, sizeof(*runs), compare_runs);
	uint32_t *order = rk_arena_array(arena, uint32_t, num_nodes), placed = 0;
	for (uint32_t r = 0; r < num_runs; r++)
		for (uint32_t node = runs[r].head; node != RK_NONE; node = next[node])
			order[placed++] = node;
	return order;
}
