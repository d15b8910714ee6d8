// Each block is an arc between two nodes, and each edge an arc between blocks. One more node stands
// for the world outside: it feeds the entry and the landing pads, and takes what leaves. The edges
// of a hub pass through one node too.
#include "infer/balance.h"

#include "base/tuned.h"
#include "infer/hubs.h"
#include "infer/mincost.h"

#include <math.h>

#define COST_UNITS 4096.0F

enum {
	OUTSIDE = 0
};

struct network {
	struct rk_arena *arena;
	RK_VEC(struct rk_flow_arc) arcs;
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
	struct rk_flow_arc arc = {
		.from = from,
		.to = to,
		.below = (int32_t)(estimate.floor * COST_UNITS),
		// Never free, so that flow takes the shorter of two equal ways.
		.above = (int32_t)((estimate.ceiling + extra_cost) * COST_UNITS) + 4,
		.target = target,
		.slack = (int64_t)((double)target * SLACK_SHARE),
		.reserve = (int64_t)((double)target * RESERVE_SHARE),
		.steep = (int32_t)(sqrtf(estimate.floor) * RESERVE_COST * COST_UNITS)};
	rk_push(n->arena, &n->arcs, arc);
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
	bool overflows = __builtin_mul_overflow((uint64_t)n->arcs.data[arc].flow,
						rk_count_round(n->unit), &count);
	return overflows ? RK_COUNT_MAX : RK_MIN(count, RK_COUNT_MAX);
}

// The estimate of a sum is as sure as its parts are on average, the larger ones counting for more.
static struct rk_estimate sum_of(struct rk_estimate sum, const struct rk_estimate *part, bool first)
{
	double count = sum.count + part->count;
	float weight = first ? 1 : count > 0 ? (float)(part->count / count) : 0;
	return (struct rk_estimate){count, sum.floor + weight * (part->floor - sum.floor),
				    sum.ceiling + weight * (part->ceiling - sum.ceiling)};
}

// A way through a hub crosses two arcs where there was one edge.
static struct rk_estimate halved(struct rk_estimate estimate)
{
	return (struct rk_estimate){estimate.count, estimate.floor / 2, estimate.ceiling / 2};
}

// An arc from each member, and then one to each successor.
static void add_hub_arcs(struct network *n, const struct rk_body *body, const struct rk_hubs *hubs,
			 uint32_t hub, const struct rk_estimate *targets)
{
	RK_SCRATCH scratch = {0};
	const uint32_t *members = &hubs->members.item[hubs->members.first[hub]];
	uint32_t node = way_in(body->num_blocks) + hub, degree = rk_block_degree(body, members[0]);
	struct rk_estimate *arriving = rk_arena_array(&scratch, struct rk_estimate, degree);
	for (uint32_t m = 0; m < rk_group_size(&hubs->members, hub); m++) {
		const struct rk_estimate *edges = &targets[body->blocks[members[m]].first_edge];
		struct rk_estimate leaving = {0};
		for (uint32_t k = 0; k < degree; k++) {
			leaving = sum_of(leaving, &edges[k], !k);
			arriving[k] = sum_of(arriving[k], &edges[k], !m);
		}
		add_arc(n, way_out(members[m]), node, halved(leaving), 0);
	}
	for (uint32_t k = 0; k < degree; k++)
		add_arc(n, node, way_in(body->edges[body->blocks[members[0]].first_edge + k].to),
			halved(arriving[k]), 0);
}

// Returns the arc behind the hub's.
static uint32_t read_hub(const struct network *n, uint32_t arc, const struct rk_body *body,
			 const struct rk_hubs *hubs, uint32_t hub,
			 const struct rk_estimate *targets, uint64_t *edge_counts)
{
	RK_SCRATCH scratch = {0};
	uint32_t members = rk_group_size(&hubs->members, hub),
		 arcs = members +
			rk_block_degree(body, hubs->members.item[hubs->members.first[hub]]);
	uint64_t *counts = rk_arena_array(&scratch, uint64_t, arcs);
	for (uint32_t k = 0; k < arcs; k++)
		counts[k] = count_of(n, arc + k);
	rk_hub_spread(body, hubs, hub, targets, counts, counts + members, edge_counts);
	return arc + arcs;
}

void rk_balance(const struct rk_body *body, const struct rk_targets *targets, struct rk_counts *out)
{
	RK_SCRATCH scratch = {0};
	struct rk_hubs hubs = rk_hubs_of(&scratch, body);
	struct network n = {&scratch, .unit = choose_unit(body, targets)};
	rk_vec_reserve(&scratch, &n.arcs, 4 * body->num_blocks + 1);
	for (uint32_t b = 0; b < body->num_blocks; b++)
		n.catches |= body->blocks[b].flags & RK_BLOCK_PAD && targets->block[b].count > 0;
	for (uint32_t b = 0; b < body->num_blocks; b++)
		add_arc(&n, way_in(b), way_out(b), targets->block[b], 0);
	for (uint32_t e = 0; e < body->num_edges; e++) {
		const struct rk_edge *edge = &body->edges[e];
		if (hubs.of_block[edge->from] == RK_NONE)
			add_arc(&n, way_out(edge->from), way_in(edge->to), targets->edge[e],
				edge->kind == RK_EDGE_PHANTOM ? PHANTOM_COST : 0);
	}
	for (uint32_t hub = 0; hub < hubs.count; hub++)
		add_hub_arcs(&n, body, &hubs, hub, targets->edge);
	add_arc(&n, OUTSIDE, way_in(0), targets->entry, 0);
	for (uint32_t b = 0; b < body->num_blocks; b++)
		add_outside_arcs(&n, body, targets, b);
	rk_mincost_solve(n.arcs.data, n.arcs.len, way_in(body->num_blocks) + hubs.count);
	uint32_t arc = 0;
	for (uint32_t b = 0; b < body->num_blocks; b++)
		out->block[b] = count_of(&n, arc++);
	for (uint32_t e = 0; e < body->num_edges; e++)
		if (hubs.of_block[body->edges[e].from] == RK_NONE)
			out->edge[e] = count_of(&n, arc++);
	for (uint32_t hub = 0; hub < hubs.count; hub++)
		arc = read_hub(&n, arc, body, &hubs, hub, targets->edge, out->edge);
	out->entry = count_of(&n, arc);
}
