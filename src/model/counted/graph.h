// A body's graph as counters see it. Node 0 is all that is outside the body, so that flow is
// conserved at every node. A call that may not return, or may return twice, ends its node, and an
// arc that cannot be counted takes the difference outside. So exceptions, longjmp, exit and fork
// leave every other count exact.
#pragma once

#include "binary/body.h"

enum rk_arc_kind {
	RK_ARC_ENTRY,
	RK_ARC_PAD,	 // `index` is the block
	RK_ARC_EDGE,	 // the edge
	RK_ARC_RETURNED, // the call
	RK_ARC_LEAVE,	 // the last instruction of a block that control leaves the body from
	RK_ARC_LOST,	 // the call or trap
};

struct rk_arc {
	uint32_t from, to;
	uint32_t kind, index;
};

struct rk_count_graph {
	const struct rk_body *body;
	uint32_t num_nodes;
	uint32_t *node;		    // [insn] RK_NONE if nothing reaches it
	RK_VEC(struct rk_arc) arcs; // by source
	uint32_t *first_arc;	    // [node + 1]
	// Arcs, or RK_NONE.
	uint32_t *of_edge, *of_pad;		      // [edge], [block]
	uint32_t *of_return, *of_leaving, *of_losing; // [insn]
};

// `unsure` is by instruction, and marks such calls.
struct rk_count_graph rk_count_graph_of(struct rk_arena *arena, const struct rk_body *body,
					const bool *unsure);

// The arcs of a spanning forest with the greatest weight. Those that weigh less than 0 stay out.
bool *rk_spanning_tree(struct rk_arena *arena, const struct rk_count_graph *graph,
		       const double *weight);
// Works out the flow on the arcs that are not `known` from that on the rest, as far as it follows.
void rk_count_graph_solve(const struct rk_count_graph *graph, const bool *known, int64_t *flow);
