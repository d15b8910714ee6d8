// Guesses before a run where counting would cost most. The rules are fixed, and independent of the
// branch model, so that training that anew does not move any counter.
#pragma once

#include "binary/shape.h"
#include "model/counted/graph.h"
#include "model/counts.h"
#include "rewrite/liveness.h"

// [arc] how often it runs, by `counts` if there are any and else by the graph's shape, times what
// code on it would cost.
double *rk_arc_costs(struct rk_arena *arena, const struct rk_count_graph *graph,
		     const struct rk_shape *shape, const struct rk_liveness *liveness,
		     const struct rk_counts *counts);
