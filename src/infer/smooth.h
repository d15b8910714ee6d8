// Estimates a function's counts from a thin sample of its branches.
#pragma once

#include "infer/predict.h"

// `seen` holds the records, in which one sample counts `unit`. The result conserves flow, and is
// `gain` times as large, so that it can give an edge a fraction of a sample.
struct rk_counts *rk_smooth(struct rk_arena *arena, const struct rk_body *body,
			    const struct rk_counts *seen, double unit, double gain,
			    const struct rk_predictor *predictor);
