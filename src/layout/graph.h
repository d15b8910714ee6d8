// Pieces of code to be placed, blocks or functions, and how often control passes between them.
#pragma once

#include "base/map.h"
#include "base/vec.h"

struct rk_node {
	uint32_t size; // in bytes
	double heat;   // how much it ran
};

struct rk_transfer {
	uint32_t from, to;
	uint64_t count;
	bool indirect; // a jump that is taken even if its target comes next
};

// All zeros is an empty graph.
struct rk_graph {
	RK_VEC(struct rk_node) nodes;
	RK_VEC(struct rk_transfer) arcs; // no two have the same ends
	struct rk_map by_ends;
};

// Adds to the arc with the same ends, if there is one. Loops and zero counts are left out.
void rk_graph_connect(struct rk_arena *arena, struct rk_graph *graph, struct rk_transfer arc);

// exttsp.c. Orders blocks so that most jumps fall through or are short. Node 0 stays first.
uint32_t *rk_graph_order_blocks(struct rk_arena *arena, const struct rk_graph *graph);
// call_chains.c. Orders functions so that callees follow their callers, the hottest code first.
uint32_t *rk_graph_order_functions(struct rk_arena *arena, const struct rk_graph *graph);

// A run of nodes that is finished, and only needs its place among the others.
struct rk_stretch {
	uint32_t head;
	double density; // heat for each byte
};

// Lists the nodes of all runs, the densest run first. `next` links the nodes of each.
uint32_t *rk_stretches_flatten(struct rk_arena *arena, struct rk_stretch *runs, uint32_t num_runs,
			       const uint32_t *next, uint32_t num_nodes);
