// The steps of a carry by flow, for the files of this folder. Each has a file of its own.
#pragma once

#include "carry/traffic.h"

// Sets `weight[f]`, for each function of the snapshot, to its weight that BOLT would accept.
RK_CHECKED struct rk_error *rk_carry_as_is(struct rk_carry *carry, double *weight);

// Adds to the bounds in the carry's demands, and lists the functions that got any.
RK_CHECKED struct rk_error *rk_bound_callers(struct rk_arena *arena, struct rk_carry *carry,
					     const struct rk_traffic *traffic, rk_ids *out);

struct rk_override {
	uint32_t function; // in the new build
	uint64_t calls;
	float reach; // how likely it is to be called at all
};

typedef RK_VEC(struct rk_override) rk_override_list;

rk_override_list rk_guess_overrides(struct rk_arena *arena, const struct rk_match *match);

// The hint must have run the function, and have seen into it.
void rk_hint_overrule(const struct rk_hint *hint, uint32_t function, struct rk_evidence *evidence);

// Replaces what is doubtful in a function's evidence by what its layout says.
void rk_trust_layout(const struct rk_program *program, uint32_t function,
		     struct rk_evidence *evidence);

// Sets `blind` in the demands of functions that the old profiler could not see into, and of those
// that they call.
void rk_mark_blind(struct rk_carry *carry);
// [new function] whether it is known not to have run. That holds only if the profile is exact, the
// function's code was nowhere else, and it is not blind.
const bool *rk_find_never_ran(struct rk_arena *arena, const struct rk_carry *carry);
// [new function] whether its carried counts came from direct calls, so that it cannot be in use
// unless the new build has such calls too.
const bool *rk_find_directly_called(struct rk_arena *arena, const struct rk_carry *carry);
