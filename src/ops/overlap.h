// Compares a profile with a reference, whatever their kinds.
#pragma once

#include "model/overlap.h"
#include "ops/build.h"

// `paths` are the profile and the reference. The build need not be given if they are of one kind.
// The result lives in the pool.
RK_CHECKED struct rk_error *rk_overlap_profiles(struct rk_pool *pool, const char *const paths[2],
						const struct rk_build *build,
						struct rk_overlap *out);
