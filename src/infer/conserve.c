#include "infer/conserve.h"

#include "infer/mincost.h"

// For each unit by which an arc changes. Those of exceptions and the like were never more than what
// the others left over, so they give way first. Lowering costs a little more than raising, which
// keeps code that ran from turning cold.
enum {
	PLAIN_COST = 64,
	UNUSUAL_COST = 16,
	LOWERING_COST = 8,
};

static uint32_t node_of(const struct rk_note_function *function, uint32_t block)
{
	return block == RK_CALLERS ? function->num_blocks : block;
}

static bool is_conserved(const struct rk_note_function *function, const uint64_t *arcs)
{
	RK_SCRATCH scratch = {0};
	uint64_t *surplus = rk_arena_array(&scratch, uint64_t, function->num_blocks + 1);
	for (uint32_t a = 0; a < function->num_arcs; a++) {
		surplus[node_of(function, function->arcs[a].to)] += arcs[a];
		surplus[node_of(function, function->arcs[a].from)] -= arcs[a];
	}
	for (uint32_t b = 0; b < function->num_blocks; b++)
		if (surplus[b])
			return false;
	return true;
}

void rk_notes_conserve(const struct rk_note_function *function, uint64_t *arcs)
{
	uint64_t most = 0;
	for (uint32_t a = 0; a < function->num_arcs; a++)
		most = RK_MAX(most, arcs[a]);
	// No block's sum may pass the largest count.
	uint64_t limit = RK_COUNT_MAX / (function->num_arcs + 1);
	if (most < limit && is_conserved(function, arcs))
		return;
	RK_SCRATCH scratch = {0};
	uint64_t unit = most / RK_MAX_TARGET + 1;
	struct rk_flow_arc *network =
		rk_arena_array(&scratch, struct rk_flow_arc, function->num_arcs);
	for (uint32_t a = 0; a < function->num_arcs; a++) {
		const struct rk_note_arc *arc = &function->arcs[a];
		int32_t cost = arc->kind == RK_ARC_PLAIN ? PLAIN_COST : UNUSUAL_COST;
		network[a] = (struct rk_flow_arc){.from = node_of(function, arc->from),
						  .to = node_of(function, arc->to),
						  .below = cost + LOWERING_COST,
						  .above = cost,
						  .steep = cost + LOWERING_COST,
						  .target = (int64_t)(arcs[a] / unit)};
	}
	rk_mincost_solve(network, function->num_arcs, function->num_blocks + 1);
	unit = RK_MAX(RK_MIN(unit, limit / RK_MAX_TARGET), 1);
	for (uint32_t a = 0; a < function->num_arcs; a++)
		arcs[a] = (uint64_t)network[a].flow * unit;
}
