// Traces what each block's inferred count rests on.
#pragma once

#include "infer/odds.h"

// Fills in `out` for each block. `probability` is that of each edge before any was closed.
void rk_trace_backing(const struct rk_odds *odds, const float *probability,
		      const struct rk_counts *counts, struct rk_backing *out);
