// Function order by call-chain clustering (Ottoni and Maher). From the densest function down, each
// one's cluster is appended to that of its most frequent caller. Clusters are then placed by
// density, so the code that runs most shares the fewest pages.
#include "base/graph.h"
#include "layout/graph.h"

#define MAX_DILUTION 8.0 // a merger may thin out the denser cluster by this factor at most
#define LEAST_CALLS 0.1	 // of all calls of a function, for its caller to claim it

enum {
	MAX_CLUSTER_BYTES = 1 << 20
};

struct cluster {
	uint32_t tail;
	double size, heat;
};

static uint32_t *find_main_callers(struct rk_arena *arena, const struct rk_graph *graph)
{
	uint32_t *caller = rk_arena_ids(arena, graph->nodes.len);
	uint64_t *most = rk_arena_array(arena, uint64_t, graph->nodes.len);
	double *all = rk_arena_array(arena, double, graph->nodes.len);
	rk_each (arc, &graph->arcs) {
		all[arc->to] += (double)arc->count;
		if (arc->count > most[arc->to]) {
			most[arc->to] = arc->count;
			caller[arc->to] = arc->from;
		}
	}
	for (uint32_t f = 0; f < graph->nodes.len; f++)
		if ((double)most[f] < LEAST_CALLS * all[f])
			caller[f] = RK_NONE;
	return caller;
}

static bool may_merge(const struct cluster *a, const struct cluster *b)
{
	double size = a->size + b->size, densest = RK_MAX(a->heat / a->size, b->heat / b->size);
	return a != b && size <= (double)MAX_CLUSTER_BYTES &&
	       (a->heat + b->heat) / size * MAX_DILUTION >= densest;
}

static uint32_t *list_by_density(struct rk_arena *arena, const struct cluster *clusters,
				 const uint32_t *leader, const uint32_t *next, uint32_t count)
{
	RK_SCRATCH scratch = {0};
	struct rk_stretch *runs = rk_arena_array(&scratch, struct rk_stretch, count);
	uint32_t num_runs = 0;
	for (uint32_t f = 0; f < count; f++)
		if (leader[f] == RK_NONE)
			runs[num_runs++] =
				(struct rk_stretch){f, clusters[f].heat / clusters[f].size};
	return rk_stretches_flatten(arena, runs, num_runs, next, count);
}

uint32_t *rk_graph_order_functions(struct rk_arena *arena, const struct rk_graph *graph)
{
	RK_SCRATCH scratch = {0};
	uint32_t count = graph->nodes.len, *next = rk_arena_ids(&scratch, count);
	// Leads towards the cluster's first function, which holds the rest.
	uint32_t *leader = rk_arena_ids(&scratch, count);
	struct cluster *clusters = rk_arena_array(&scratch, struct cluster, count);
	for (uint32_t f = 0; f < count; f++)
		clusters[f] = (struct cluster){f, RK_MAX(graph->nodes.data[f].size, 1),
					       graph->nodes.data[f].heat};
	const uint32_t *caller = find_main_callers(&scratch, graph);
	const uint32_t *densest = list_by_density(&scratch, clusters, leader, next, count);
	for (uint32_t i = 0; i < count; i++) {
		uint32_t f = densest[i];
		if (caller[f] == RK_NONE)
			continue;
		struct cluster *front = &clusters[rk_root_of(leader, caller[f])];
		if (!may_merge(front, &clusters[f]))
			continue;
		next[front->tail] = f;
		front->tail = clusters[f].tail;
		front->size += clusters[f].size;
		front->heat += clusters[f].heat;
		leader[f] = (uint32_t)(front - clusters);
	}
	return list_by_density(arena, clusters, leader, next, count);
}
