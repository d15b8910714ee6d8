// What is known before a run: which calls come back, and where counting would cost most.
#pragma once

#include "binary/shape.h"
#include "model/counted/graph.h"
#include "model/counts.h"
#include "rewrite/liveness.h"

enum rk_returning {
	RK_RETURNS_ONCE, // unless the program crashes
	RK_MAY_NOT_RETURN,
	RK_CRASHES, // abort and its kind
	RK_RETURNS_TWICE,
};

// [function] an enum rk_returning. Every body must be loaded.
uint8_t *rk_find_returning(struct rk_arena *arena, const struct rk_binary *binary);

// [arc] how often it runs, by `counts` if there are any and else by the graph's shape, times what
// code on it would cost.
double *rk_arc_costs(struct rk_arena *arena, const struct rk_count_graph *graph,
		     const struct rk_shape *shape, const struct rk_liveness *liveness,
		     const struct rk_counts *counts);
