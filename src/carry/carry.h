// What the steps of a carry by blocks share. ops/carry.c runs them:
//
//	old binary + records + old sources -> snapshot --+
//							  +-> match -> evidence -> infer -> flow
//	new binary + new sources -------------------------+
#pragma once

#include "carry/hints.h"
#include "infer/predict.h"
#include "match/builds.h"

// What the calls of one block must come to, going by the carried counts of the function called.
struct rk_bound {
	uint32_t block;
	struct rk_estimate estimate;
};

// What a new function's callers and callees ask of its counts, and what those then rest on.
struct rk_demand {
	uint64_t called; // if it owes its counts to its callers, how often they call it
	struct rk_backing entry;
	double most_calls; // its carried entry count, or 0 if that is no limit
	RK_VEC(struct rk_bound) bounds;
	bool raised;		    // one of the bounds is from below
	bool blind;		    // the old profiler could not see into it, or into a caller
	struct rk_backing *backing; // [block]; NULL where counts were copied
};

struct rk_carry {
	struct rk_snapshot old;
	struct rk_program *new;
	struct rk_match match;
	struct rk_predictor predictor;
	struct rk_flow flow;
	double gain;   // what the counts of a thin profile were multiplied by, or 1
	double sample; // the count that one sample of a thin profile comes to then, or 0

	double guess_limit; // no guessed count goes above this
	rk_hints hints;
	struct rk_demand *demand; // [new function]
};

// What the new function's counts were inferred from.
struct rk_evidence rk_carry_evidence(struct rk_arena *arena, const struct rk_carry *carry,
				     uint32_t function);
