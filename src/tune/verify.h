// Keeps only the changes that make the user's own benchmark faster.
//
// Three copies of the project are built: two unchanged, of which one is the control, and one that
// takes the changes on trial. Changes are tried in groups, and a group that makes any difference is
// halved until each stands alone. The winners are then timed together in fresh runs, since picking
// the best of many noisy figures flatters them.
#pragma once

#include "trial/judge.h"
#include "tune/choose.h"

struct rk_verification {
	const char *root;  // it holds every changed file
	const char *start; // where the commands run, at or below the root
	rk_argv build, command;
	enum rk_family family;
	uint32_t rounds;
	double budget; // seconds, after which no further group is tried
	// Called after each measurement. `comparison` is NULL if the changes did not build.
	void (*progress)(const rk_changes *changes, const struct rk_comparison *comparison);
};

// Sets each change's verdict. `out` is that of the changes that stay, or all zeros.
RK_CHECKED struct rk_error *rk_verify(const struct rk_verification *verification,
				      const rk_changes *changes, struct rk_measure *out);
// The command that builds in `start` with the files found there or in `build_folder`, which may be
// NULL. It is empty if there is none.
rk_argv rk_usual_build(struct rk_arena *arena, const char *start, const char *build_folder);
