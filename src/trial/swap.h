// Lets a command run one build where it expects another, with the user's files untouched.
//
// The command runs in a mount namespace of its own, in which a copy of the build under test is
// mounted over the file that the command knows. However it then reaches that file, it gets the
// copy, under the usual path and so with its usual libraries. An ordinary user needs a user
// namespace for that. Where the system allows neither, mirror.h does nearly as well.
//
// The baseline runs from a copy in the same way, so neither build is favoured by its path, its file
// system or how it was written. Which pages of memory a copy lands in can make it faster or slower
// for as long as it exists, so the copies are made afresh as often as time allows.
#pragma once

#include "base/process.h"
#include "trial/supervisor.h"
#include "trial/witness.h"

enum rk_side {
	RK_BASELINE,
	RK_CONTROL, // the baseline again
	RK_CANDIDATE,
	RK_NUM_SIDES
};

struct rk_swap_options {
	bool avoids_namespace;
	bool is_simulated;
};

// All zeros may be closed.
struct rk_swap {
	struct rk_arena arena;
	struct rk_swap_options options;
	rk_variants *variants;
	struct rk_temporary folder;
	const char *mirror;	// NULL if a namespace is used
	rk_names *mount_points; // [variant]
	const char **environment;
	struct rk_witness witness;
	int *watches[RK_NUM_SIDES]; // [variant]
	bool is_copied[RK_NUM_SIDES];
	double due; // when the copies have served their time
};

// `variants` must outlive the swap. Close it after a failure too.
RK_CHECKED struct rk_error *rk_swap_open(rk_variants *variants, struct rk_swap_options options,
					 struct rk_swap *out);
void rk_swap_close(struct rk_swap *swap);
// To be called when the variants name other files, or those have changed.
void rk_swap_forget(struct rk_swap *swap);
// Old copies are given up only between rounds, so that all sides get new ones equally often.
void rk_swap_start_round(struct rk_swap *swap);
// Runs the command with that side's files in place, and sets `ran` of each variant. Of `launch`,
// the environment and the hooks are the swap's to set.
RK_CHECKED struct rk_error *rk_swap_run(struct rk_arena *arena, struct rk_swap *swap,
					enum rk_side side, struct rk_launch launch,
					struct rk_run *out);
// Makes a folder in which the command can write, even as another user. It lasts as long as the
// swap.
RK_CHECKED struct rk_error *rk_swap_make_folder(struct rk_swap *swap, const char **out);
// Fails unless the last run ran one of the variants.
RK_CHECKED struct rk_error *rk_swap_require_use(const struct rk_swap *swap);
