// Moves a profile from the build that it was recorded on to a new one:
//
//	old binary + records + old sources -> snapshot --+
//							  +-> match -> evidence -> infer -> flow
//	new binary + new sources -------------------------+
#pragma once

#include "binary/binary.h"
#include "carry/hints.h"
#include "infer/predict.h"
#include "match/builds.h"

struct rk_carry_inputs {
	const char *const *profiles;
	uint32_t num_profiles;
	const char *const *hints; // profiles of the new build
	uint32_t num_hints;
	const char *old_binary; // NULL: the one profile is a pack
	const char *new_binary;
	const char *old_sources, *new_sources; // directories, or NULL
	const char *old_revision,
		*new_revision; // of git repositories in those directories, or NULL
	rk_path_maps path_maps;
	struct rk_debug_search old_debug, new_debug;
	double min_fit_percent;
	struct rk_match_options options;
	// If set, this gives the old build its counts, and the profiles are not read.
	struct rk_error *(*bind)(void *context, struct rk_binary *binary, struct rk_flow *out);
	void *bind_context;
};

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
	struct rk_binary binary; // what `new` is, if rk_carry_run opened it
	struct rk_match match;
	struct rk_predictor predictor;
	struct rk_flow flow;
	double gain;   // what the counts of a thin profile were multiplied by, or 1
	double sample; // the count that one sample of a thin profile comes to then, or 0

	double guess_limit; // no guessed count goes above this
	rk_hints hints;
	struct rk_demand *demand; // [new function]
};

// The first half of a carry. Of `inputs` it uses the profiles, the least fit and the options.
RK_CHECKED struct rk_error *rk_carry_snapshot(struct rk_binary *binary,
					      const struct rk_tree *sources,
					      const struct rk_carry_inputs *inputs,
					      struct rk_snapshot *out);
// Close the carry after a failure too. What it holds lives in the pool.
RK_CHECKED struct rk_error *rk_carry_run(struct rk_pool *pool, const struct rk_carry_inputs *inputs,
					 struct rk_carry *out);
void rk_carry_close(struct rk_carry *carry);

// What the new function's counts were inferred from.
struct rk_evidence rk_carry_evidence(struct rk_arena *arena, const struct rk_carry *carry,
				     uint32_t function);
