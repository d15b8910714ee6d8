// Compares a profile with a reference, whatever their kinds.
#pragma once

#include "model/values/contrast.h"
#include "ops/values.h"

struct rk_overlap_job {
	const char *paths[2];  // the profile and the reference
	struct rk_build build; // it need not be given if they are of one kind, other than values
	struct rk_study_options study;
	bool wants_values; // a flag was given that only value tables take
};

// It lives in the pool.
struct rk_overlapping {
	struct rk_overlap overlap;
	// Value tables have these instead.
	bool of_values;
	struct rk_binary binary;
	struct rk_studied_values values[2];
	struct rk_value_contrast contrast;
};

// Close `out` after a failure too.
RK_CHECKED struct rk_error *rk_overlap_profiles(struct rk_pool *pool,
						const struct rk_overlap_job *job,
						struct rk_overlapping *out);
void rk_overlapping_close(struct rk_overlapping *overlapping);
