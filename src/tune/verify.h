// Keeps only the changes that make the user's own benchmark faster.
//
// With a profile, a search finds the changes; see race.h. Without one, the database's are tried in
// groups, and a group that makes any difference is halved until each stands alone. The winners are
// then timed together in fresh runs, since picking the best of many noisy figures flatters them.
#pragma once

#include "tune/race.h"

struct rk_verification {
	struct rk_project project;
	uint32_t rounds;
	double budget; // seconds, after which nothing further is tried
	// Called after each measurement. `comparison` is NULL if the changes did not build.
	void (*progress)(const rk_changes *changes, const struct rk_comparison *comparison);
	void (*found)(const struct rk_choice *choice, const char *option,
		      const struct rk_ratio *gain);
};

// Each sets the verdicts. `out` is the measure of the changes that stay, or all zeros.
RK_CHECKED struct rk_error *rk_verify(const struct rk_verification *verification,
				      const rk_changes *changes, struct rk_measure *out);
// For the choices that have tries. The winners are screened for warnings.
RK_CHECKED struct rk_error *rk_verify_search(struct rk_arena *arena, struct rk_pool *pool,
					     const struct rk_verification *verification,
					     rk_loop_files *files, rk_choices *choices,
					     struct rk_measure *out);
