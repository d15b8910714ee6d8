// Guesses how often the parts of a function run, from the shape of its graph alone.
#pragma once

#include "binary/shape.h"

// Fills in how often each block and edge runs for one call, by fixed rules. Both start as zeros.
void rk_guess_runs(const struct rk_body *body, const struct rk_shape *shape, double *block,
		   double *edge);

// No guess is higher.
#define RK_HOTTEST_GUESS 1e12
