// Numbers the acyclic paths of a body, after Ball and Larus, "Efficient Path Profiling" (1996). A
// path's number is the sum of what its start and its arcs are worth.
//
// A path starts at the entry, at a landing pad, or where a break leads. It ends on a break or at a
// way out. Breaks are the edges that close loops, the returns of unsure calls, and whatever else it
// takes to keep numbers below 2^31.
#pragma once

#include "binary/shape.h"
#include "model/counted/graph.h"

enum rk_arc_role {
	RK_PATH_GOES_ON = 0,
	RK_PATH_ENDS = 1,
	RK_PATH_STARTS = 2, // at the arc's target; a break that is an edge has both
};

struct rk_path_numbers {
	const struct rk_count_graph *graph;
	uint32_t count;
	uint8_t *role;	 // [arc]
	uint32_t *worth; // [arc] of one that a path goes on or ends on
	uint32_t *start; // [node] the first number of the paths that start there, or RK_NONE
	rk_keys starts;	 // those numbers with their nodes, in order
	rk_ids order;	 // the nodes, each before all that a path can go on to
};

// With `at_headers`, every edge to a loop's header is a break, as sampling needs.
struct rk_path_numbers rk_number_paths(struct rk_arena *arena, const struct rk_count_graph *graph,
				       const struct rk_shape *shape, bool at_headers);
// Replaces `arcs` by those of a path, of which there is at least one. The number must be valid.
void rk_path_arcs(struct rk_arena *arena, const struct rk_path_numbers *numbers, uint32_t number,
		  rk_ids *arcs);
