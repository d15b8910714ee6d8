// Finds the counts that conserve flow and stay closest to a set of estimates.
#pragma once

#include "model/counts.h"

struct rk_targets {
	struct rk_estimate entry;
	const struct rk_estimate *block, *edge;
};

// Sets the entry, block and edge counts.
void rk_balance(const struct rk_body *body, const struct rk_targets *targets,
		struct rk_counts *out);

// Adds one run of the function through each block that is `warm` but has no count, and through each
// loop that has counts but no way in. `probability` is that of each edge, and picks the paths.
void rk_connect(const struct rk_body *body, const float *probability, const bool *warm,
		struct rk_counts *counts);
