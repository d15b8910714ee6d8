// How often each block runs in one call of a function, given which edges that call can take.
#pragma once

#include "fold/propagate.h"
#include "model/counts.h"

// For an average call.
struct rk_rates {
	double *block, *edge;
};

// Without `counts`, they are guessed from the graph's shape.
struct rk_rates rk_rates_of(struct rk_arena *arena, const struct rk_lifted_body *routine,
			    const struct rk_counts *counts);
// [block] for a call of which `known` holds. `bounds` is by the header of each loop that is
// reached.
double *rk_rates_given(struct rk_arena *arena, const struct rk_rates *average,
		       const struct rk_propagation *known, const struct rk_loop_bound *bounds);
