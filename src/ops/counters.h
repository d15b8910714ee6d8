// From the profiles of instrumented builds to counts on a compiler's notes.
#pragma once

#include "model/notes/notes.h"
#include "ops/build.h"
#include "ops/sum.h"

// Fails unless the build is given as the profile needs it: by its notes for counters, and by its
// binary, if at all, for anything else.
RK_CHECKED struct rk_error *rk_build_require_kind(const struct rk_build *build,
						  const struct rk_profile *profile);
// Also fails if it is not given.
RK_CHECKED struct rk_error *rk_build_require_for(const struct rk_build *build,
						 const struct rk_profile *profile);
// Gets the notes, instrumented as `like` was. They live in the pool.
RK_CHECKED struct rk_error *rk_build_load_notes(struct rk_pool *pool, const struct rk_build *build,
						const struct rk_counter_profile *like,
						struct rk_notes *out);
// The same as a program.
RK_CHECKED struct rk_error *rk_build_notes(struct rk_pool *pool, const struct rk_build *build,
					   const struct rk_counter_profile *like,
					   struct rk_program **out);
// Reads the inputs, adds them up and binds them. Fails if one of them fits the notes less than
// `min_fit_percent`.
RK_CHECKED struct rk_error *rk_flow_add_counters(struct rk_program *notes, rk_addends inputs,
						 double min_fit_percent, struct rk_flow *out);
// Both. The first input must be open.
RK_CHECKED struct rk_error *rk_flow_of_notes(struct rk_pool *pool, const struct rk_build *build,
					     rk_addends inputs, struct rk_flow *out);
