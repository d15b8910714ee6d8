// Each block is an arc between two nodes, and each edge an arc between blocks. One more node stands
// for the world outside: it feeds the entry and the landing pads, and takes what leaves.
#include "infer/balance.h"

#include "infer/mincost.h"

#include <math.h>

// Costs for each unit of flow, where 1 is that of leaving an estimate of full confidence.
#define UNWIND_COST 3.0	 // leaving in a call, by an exception or longjmp
#define CAUGHT_COST 0.05 // the same, in a function that caught some
#define LANDING_COST 1.0 // arriving at a landing pad
#define DEAD_END_COST 2.0
#define PHANTOM_COST 4.0
// Halving a count is a small error and zeroing it a large one, so its last part costs more to take.
#define RESERVE_SHARE 0.1
#define RESERVE_COST 3.0 // at least 1
#define SLACK_SHARE 0.15 // of an estimate; moving it this far is cheap

#define COST_UNITS 4096.0F

enum {
	OUTSIDE = 0
};

struct network {
	struct rk_arc *arcs;
	uint32_t num_arcs;
	double unit;  // counts in one unit of flow
	bool catches; // what arrives at its landing pads must have left from its calls
};

static uint32_t way_in(uint32_t block)
{
	return 2 * block + 1;
}

static uint32_t way_out(uint32_t block)
{
	return 2 * block + 2;
}

static void add_arc(struct network *n, uint32_t from, uint32_t to, struct rk_estimate estimate,
		    double extra_cost)
{
	int64_t target = llround(estimate.count / n->unit);
	n->arcs[n->num_arcs++] = (struct rk_arc){
		.from = from,
		.to = to,
		.below = (int32_t)(estimate.floor * COST_UNITS),
		// Never free, so that flow takes the shorter of two equal ways.
		.above = (int32_t)((estimate.ceiling + extra_cost) * COST_UNITS) + 4,
		.target = target,
		.slack = (int64_t)((double)target * SLACK_SHARE),
		.reserve = (int64_t)((double)target * RESERVE_SHARE),
		.steep = (int32_t)(sqrtf(estimate.floor) * RESERVE_COST * COST_UNITS)};
}

static double choose_unit(const struct rk_body *body, const struct rk_targets *targets)
{
	double most = targets->entry.count;
	for (uint32_t b = 0; b < body->num_blocks; b++)
		most = RK_MAX(most, targets->block[b].count);
	for (uint32_t e = 0; e < body->num_edges; e++)
		most = RK_MAX(most, targets->edge[e].count);
	return floor(most / (double)RK_MAX_TARGET) + 1;
}

static void add_outside_arcs(struct network *n, const struct rk_body *body,
			     const struct rk_targets *targets, uint32_t b)
{
	const struct rk_estimate unknown = {0};
	uint32_t flags = body->blocks[b].flags;
	if (flags & RK_BLOCK_PAD && targets->block[b].count > 0)
		add_arc(n, OUTSIDE, way_in(b), (struct rk_estimate){targets->block[b].count, 0, 0},
			LANDING_COST);
	if (flags & RK_BLOCK_EXITS)
		add_arc(n, way_out(b), OUTSIDE, unknown, 0);
	else if (flags & RK_BLOCK_DEAD_END)
		add_arc(n, way_out(b), OUTSIDE, unknown,
			targets->block[b].floor > 0 && targets->block[b].count > 0 ? 0
										   : DEAD_END_COST);
	else if (flags & RK_BLOCK_CALLS && targets->block[b].count > 0)
		add_arc(n, way_out(b), OUTSIDE, unknown, n->catches ? CAUGHT_COST : UNWIND_COST);
}

static uint64_t count_of(const struct network *n, uint32_t arc)
{
	uint64_t count;
	bool overflows = __builtin_mul_overflow((uint64_t)n->arcs[arc].flow,
						rk_count_round(n->unit), &count);
	return overflows ? RK_COUNT_MAX : RK_MIN(count, RK_COUNT_MAX);
}

void rk_balance(const struct rk_body *body, const struct rk_targets *targets, struct rk_counts *out)
{
	RK_SCRATCH scratch = {0};
	struct network n = {rk_arena_array(&scratch, struct rk_arc,
					   3 * (size_t)body->num_blocks + body->num_edges + 1),
			    0, choose_unit(body, targets), false};
	for (uint32_t b = 0; b < body->num_blocks; b++)
		n.catches |= body->blocks[b].flags & RK_BLOCK_PAD && targets->block[b].count > 0;
	for (uint32_t b = 0; b < body->num_blocks; b++)
		add_arc(&n, way_in(b), way_out(b), targets->block[b], 0);
	for (uint32_t e = 0; e < body->num_edges; e++) {
		const struct rk_edge *edge = &body->edges[e];
		add_arc(&n, way_out(edge->from), way_in(edge->to), targets->edge[e],
			edge->kind == RK_EDGE_PHANTOM ? PHANTOM_COST : 0);
	}
	add_arc(&n, OUTSIDE, way_in(0), targets->entry, 0);
	for (uint32_t b = 0; b < body->num_blocks; b++)
		add_outside_arcs(&n, body, targets, b);
	rk_mincost_solve(n.arcs, n.num_arcs, way_in(body->num_blocks));
	for (uint32_t b = 0; b < body->num_blocks; b++)
		out->block[b] = count_of(&n, b);
	for (uint32_t e = 0; e < body->num_edges; e++)
		out->edge[e] = count_of(&n, body->num_blocks + e);
	out->entry = count_of(&n, body->num_blocks + body->num_edges);
}
