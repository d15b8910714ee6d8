#include "model/counted/paths.h"

static bool breaks(const struct rk_edge *edge, const struct rk_shape *shape, bool at_headers)
{
	if (edge->kind == RK_EDGE_PHANTOM || shape->rank[edge->from] == RK_NONE ||
	    rk_edge_goes_back(shape, edge))
		return true;
	// Else a threaded interpreter's paths would run through all of its handlers in turn.
	return shape->loop[edge->to] == edge->to &&
	       (at_headers || edge->kind == RK_EDGE_TABLE || edge->kind == RK_EDGE_GUESS);
}

static uint8_t role_of(const struct rk_count_graph *graph, const struct rk_arc *arc,
		       const struct rk_shape *shape, bool at_headers)
{
	if (arc->kind == RK_ARC_LEAVE || arc->kind == RK_ARC_LOST)
		return RK_PATH_ENDS;
	if (arc->kind != RK_ARC_EDGE)
		return RK_PATH_STARTS;
	return breaks(&graph->body->edges[arc->index], shape, at_headers)
		       ? RK_PATH_ENDS | RK_PATH_STARTS
		       : RK_PATH_GOES_ON;
}

static void add_nodes(struct rk_arena *arena, struct rk_path_numbers *numbers, uint32_t block)
{
	const struct rk_count_graph *graph = numbers->graph;
	uint32_t last = graph->body->blocks[block + 1].first_insn - 1;
	if (graph->node[last] == RK_NONE)
		return;
	uint32_t end = graph->node[last] + 1 + (graph->of_return[last] != RK_NONE);
	for (uint32_t n = graph->node[graph->body->blocks[block].first_insn]; n < end; n++)
		rk_push(arena, &numbers->order, n);
}

// A node with over `limit` paths before it becomes a start. Returns the number of all paths.
static uint64_t count_paths(struct rk_path_numbers *numbers, uint64_t *paths, uint64_t limit)
{
	const struct rk_count_graph *graph = numbers->graph;
	for (uint32_t k = numbers->order.len; k--;) {
		uint32_t n = numbers->order.data[k];
		paths[n] = 0;
		for (uint32_t a = graph->first_arc[n]; a < graph->first_arc[n + 1]; a++) {
			uint32_t to = graph->arcs.data[a].to;
			if (numbers->role[a] == RK_PATH_GOES_ON && paths[to] > limit)
				numbers->role[a] = RK_PATH_ENDS | RK_PATH_STARTS;
			numbers->worth[a] = (uint32_t)paths[n];
			paths[n] += numbers->role[a] == RK_PATH_GOES_ON
					    ? paths[to]
					    : numbers->role[a] & RK_PATH_ENDS;
		}
	}
	memset(numbers->start, 0xff, graph->num_nodes * sizeof(uint32_t));
	uint64_t total = 0;
	for (uint32_t a = 0; a < graph->arcs.len; a++) {
		uint32_t to = graph->arcs.data[a].to;
		if (numbers->role[a] & RK_PATH_STARTS && numbers->start[to] == RK_NONE) {
			numbers->start[to] = (uint32_t)RK_MIN(total, INT32_MAX);
			total += paths[to];
		}
	}
	return total;
}

struct rk_path_numbers rk_number_paths(struct rk_arena *arena, const struct rk_count_graph *graph,
				       const struct rk_shape *shape, bool at_headers)
{
	struct rk_path_numbers numbers = {graph,
					  .role = rk_arena_array(arena, uint8_t, graph->arcs.len),
					  .worth = rk_arena_array(arena, uint32_t, graph->arcs.len),
					  .start = rk_arena_ids(arena, graph->num_nodes)};
	rk_each (block, &shape->order)
		add_nodes(arena, &numbers, *block);
	for (uint32_t block = 0; block < graph->body->num_blocks; block++)
		if (shape->rank[block] == RK_NONE)
			add_nodes(arena, &numbers, block);
	uint64_t *paths = rk_arena_array(arena, uint64_t, graph->num_nodes), total = UINT64_MAX;
	for (uint64_t limit = INT32_MAX; total > INT32_MAX; limit /= 8) {
		for (uint32_t a = 0; a < graph->arcs.len; a++)
			numbers.role[a] = role_of(graph, &graph->arcs.data[a], shape, at_headers);
		total = count_paths(&numbers, paths, limit);
	}
	numbers.count = (uint32_t)total;
	for (uint32_t n = 0; n < graph->num_nodes; n++)
		if (numbers.start[n] != RK_NONE)
			rk_push(arena, &numbers.starts, rk_pair(numbers.start[n], n));
	rk_keys_sort(numbers.starts.data, numbers.starts.len);
	return numbers;
}

void rk_path_arcs(struct rk_arena *arena, const struct rk_path_numbers *numbers, uint32_t number,
		  rk_ids *arcs)
{
	const struct rk_count_graph *graph = numbers->graph;
	uint64_t start =
		numbers->starts.data[rk_keys_lower_bound(numbers->starts.data, numbers->starts.len,
							 rk_pair(number + 1, 0)) -
				     1];
	number -= rk_high(start);
	arcs->len = 0;
	for (uint32_t node = rk_low(start);;) {
		uint32_t a = graph->first_arc[node + 1] - 1;
		while (numbers->role[a] == RK_PATH_STARTS || numbers->worth[a] > number)
			a--;
		rk_push(arena, arcs, a);
		if (numbers->role[a] != RK_PATH_GOES_ON)
			return;
		number -= numbers->worth[a];
		node = graph->arcs.data[a].to;
	}
}
