#include "binary/guess.h"

#include "binary/reach.h"

#define LOOP_TRIPS 8.0
#define LEAVES_LOOP 0.15
#define UNLIKELY 0.01
#define JUMPS_AHEAD 0.7 // compilers put the likelier side next

static double odds(const struct rk_shape *shape, const struct rk_edge *edge)
{
	if (edge->kind == RK_EDGE_PHANTOM)
		return 0;
	if (shape->doomed[edge->to] && !shape->doomed[edge->from])
		return UNLIKELY;
	if (shape->depth[edge->to] < shape->depth[edge->from] && !rk_edge_goes_back(shape, edge))
		return LEAVES_LOOP;
	return edge->kind == RK_EDGE_TAKEN && edge->to > edge->from ? JUMPS_AHEAD : 1;
}

void rk_guess_runs(const struct rk_body *body, const struct rk_shape *shape, double *block,
		   double *edge)
{
	block[0] = 1;
	rk_each (b, &shape->order) {
		block[*b] = RK_MAX(block[*b], UNLIKELY * UNLIKELY);
		if (shape->loop[*b] == *b)
			block[*b] = RK_MIN(block[*b] * LOOP_TRIPS, RK_HOTTEST_GUESS);
		double total = rk_block_last(body, *b)->kind == RK_INSN_BRANCH &&
			       rk_block_leaves(body, *b);
		rk_each_edge (e, body, *b)
			total += odds(shape, &body->edges[e]);
		rk_each_edge (e, body, *b) {
			edge[e] = total > 0 ? block[*b] * odds(shape, &body->edges[e]) / total : 0;
			if (!rk_edge_goes_back(shape, &body->edges[e]))
				block[body->edges[e].to] += edge[e];
		}
	}
}
