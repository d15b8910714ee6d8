#include "infer/mincost.h"
#include "unit.h"

#include <stdlib.h>

enum {
	MAX_NODES = 4,
	MAX_ARCS = 5,
	MAX_TARGET = 3,
	// A cheapest flow has no cycle on which every arc is above its target.
	MAX_FLOW = MAX_ARCS * MAX_TARGET,
};

static int64_t cost_of(const struct rk_flow_arc *arc, int64_t flow)
{
	int64_t distance = llabs(flow - arc->target), near = RK_MIN(distance, arc->slack);
	int64_t price = flow < arc->target ? arc->below : arc->above;
	return near * (price / 4) + (distance - near) * price;
}

static bool is_balanced(const int64_t *surplus, uint32_t num_nodes)
{
	for (uint32_t node = 0; node < num_nodes; node++)
		if (surplus[node])
			return false;
	return true;
}

// Tries every flow on every arc, and returns the lowest total cost if that is below `best`.
static int64_t cheapest(const struct rk_flow_arc *arcs, uint32_t num_arcs, int64_t *surplus,
			int64_t spent, int64_t best)
{
	if (spent >= best)
		return best;
	if (!num_arcs)
		return is_balanced(surplus, MAX_NODES) ? spent : best;
	for (int64_t flow = 0; flow <= MAX_FLOW; flow++) {
		surplus[arcs->from] -= flow;
		surplus[arcs->to] += flow;
		best = cheapest(arcs + 1, num_arcs - 1, surplus, spent + cost_of(arcs, flow), best);
		surplus[arcs->from] += flow;
		surplus[arcs->to] -= flow;
	}
	return best;
}

static void randomize(struct rk_flow_arc *arcs, uint32_t num_arcs, uint32_t num_nodes, int64_t unit)
{
	for (uint32_t a = 0; a < num_arcs; a++) {
		arcs[a].from = random_below(num_nodes);
		arcs[a].to = random_below(num_nodes);
		arcs[a].below = (int32_t)random_below(40);
		arcs[a].above = (int32_t)random_below(40);
		uint32_t target = random_below(MAX_TARGET + 1);
		arcs[a].target = unit * target;
		arcs[a].slack = unit * random_below(target + 1);
	}
}

// Checks that the solution is a circulation, and returns its cost.
static int64_t solve(struct rk_flow_arc *arcs, uint32_t num_arcs, uint32_t num_nodes)
{
	RK_SCRATCH scratch = {0};
	int64_t *surplus = rk_arena_array(&scratch, int64_t, num_nodes), cost = 0;
	rk_mincost_solve(arcs, num_arcs, num_nodes);
	for (uint32_t a = 0; a < num_arcs; a++) {
		assert_true(arcs[a].flow >= 0);
		surplus[arcs[a].from] -= arcs[a].flow;
		surplus[arcs[a].to] += arcs[a].flow;
		cost += cost_of(&arcs[a], arcs[a].flow);
	}
	assert_true(is_balanced(surplus, num_nodes));
	return cost;
}

TEST(the_surest_arc_decides_a_cycle)
{
	struct rk_flow_arc arcs[] = {
		{.from = 0, .to = 1, .below = 4, .above = 4, .target = 10},
		{.from = 1, .to = 2, .below = 40, .above = 40, .target = 70},
		{.from = 2, .to = 0, .below = 4, .above = 4, .target = 20},
	};
	assert_int_equal(solve(arcs, 3, 3), 4 * 60 + 4 * 50);
	assert_int_equal(arcs[0].flow, 70);
}

TEST(small_networks_cost_what_brute_force_finds)
{
	for (unsigned round = 0; round < 1000; round++) {
		struct rk_flow_arc arcs[MAX_ARCS] = {0};
		uint32_t num_arcs = 1 + random_below(MAX_ARCS);
		randomize(arcs, num_arcs, 2 + random_below(MAX_NODES - 1), 1);
		int64_t surplus[MAX_NODES] = {0};
		int64_t best = cheapest(arcs, num_arcs, surplus, 0, INT64_MAX);
		assert_int_equal(solve(arcs, num_arcs, MAX_NODES), best);
	}
}

TEST(cost_scales_with_the_targets_up_to_their_limit)
{
	const int64_t unit = RK_MAX_TARGET / (MAX_TARGET + 1);
	for (unsigned round = 0; round < 100; round++) {
		struct rk_flow_arc arcs[150] = {0};
		randomize(arcs, RK_LENGTH(arcs), 60, unit);
		int64_t cost = solve(arcs, RK_LENGTH(arcs), 60);
		for (size_t a = 0; a < RK_LENGTH(arcs); a++) {
			arcs[a].target /= unit;
			arcs[a].slack /= unit;
		}
		assert_int_equal(solve(arcs, RK_LENGTH(arcs), 60) * unit, cost);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_surest_arc_decides_a_cycle),
		cmocka_unit_test(small_networks_cost_what_brute_force_finds),
		cmocka_unit_test(cost_scales_with_the_targets_up_to_their_limit),
	};
	return cmocka_run_group_tests(tests, NULL, NULL);
}
