// Counts are of all calls together. If a value sends its calls down one side of a branch that a
// quarter of all calls take, what lies there runs four times as often in those calls as on average.
// That factor is passed along the edges, and evens out again where the sides meet.
#include "fold/rates.h"

#include "binary/guess.h"

struct rk_rates rk_rates_of(struct rk_arena *arena, const struct rk_lifted_body *routine,
			    const struct rk_counts *counts)
{
	const struct rk_body *body = routine->body;
	struct rk_rates rates = {rk_arena_array(arena, double, body->num_blocks),
				 rk_arena_array(arena, double, body->num_edges)};
	if (!counts) {
		rk_guess_runs(body, &routine->shape, rates.block, rates.edge);
		return rates;
	}
	for (uint32_t b = 0; b < body->num_blocks; b++)
		rates.block[b] = (double)counts->block[b] / (double)counts->entry;
	for (uint32_t e = 0; e < body->num_edges; e++)
		rates.edge[e] = (double)counts->edge[e] / (double)counts->entry;
	return rates;
}

// What the live edges of a block gain from its dead ones. A loop that is left early is still left
// only once.
static double gain_at(const struct rk_rates *average, const struct rk_propagation *known,
		      uint32_t b)
{
	const struct rk_body *body = known->routine->body;
	const struct rk_shape *shape = &known->routine->shape;
	double all = 0, live = 0;
	bool stays = shape->loop[b] == RK_NONE;
	rk_each_edge (e, body, b) {
		all += average->edge[e];
		live += known->live[e] ? average->edge[e] : 0;
		stays |= known->live[e] && rk_loop_holds(shape, shape->loop[b], body->edges[e].to);
	}
	return stays && live > 0 ? all / live : 1;
}

// The trips of a loop, against its average ones.
static double stretch_of(const struct rk_loop_bound *bound, double average)
{
	if (bound->trips)
		return bound->exact ? bound->trips / average : RK_MIN(bound->trips / average, 1);
	return bound->exact ? RK_MAX((double)RK_MOST_TRIPS / average, 1) : 1;
}

double *rk_rates_given(struct rk_arena *arena, const struct rk_rates *average,
		       const struct rk_propagation *known, const struct rk_loop_bound *bounds)
{
	RK_SCRATCH scratch = {0};
	const struct rk_body *body = known->routine->body;
	const struct rk_shape *shape = &known->routine->shape;
	double *rate = rk_arena_array(arena, double, body->num_blocks),
	       *passed_on = rk_arena_array(&scratch, double, body->num_blocks),
	       *stretch = rk_arena_array(&scratch, double, body->num_blocks);
	rk_each (b, &shape->order) {
		double usual = *b == 0, now = usual;
		rk_each_member (e, &body->incoming, *b) {
			if (rk_edge_goes_back(shape, &body->edges[*e]))
				continue;
			usual += average->edge[*e];
			now += known->live[*e] ? average->edge[*e] * passed_on[body->edges[*e].from]
					       : 0;
		}
		uint32_t around = shape->loop[*b] == *b ? shape->around[*b] : shape->loop[*b];
		stretch[*b] = around == RK_NONE ? 1 : stretch[around];
		if (!known->before[*b] || usual <= 0 || average->block[*b] <= 0)
			continue;
		if (shape->loop[*b] == *b)
			stretch[*b] *= stretch_of(&bounds[*b], average->block[*b] / usual);
		rate[*b] = average->block[*b] * now / usual * stretch[*b];
		passed_on[*b] = now / usual * gain_at(average, known, *b);
	}
	return rate;
}
