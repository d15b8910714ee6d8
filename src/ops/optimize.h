// From last release's profile, or from none, to a binary that is checked and no slower:
//
//	check the inputs -> run the command -> profile it -> carry -> BOLT -> compare -> write
#pragma once

#include "ops/carry.h"
#include "ops/show.h"
#include "trial/judge.h"

struct rk_optimize_job {
	// With no profiles, the command's own profile is all there is. The new build may be a
	// folder.
	struct rk_carry_job carry;
	struct rk_rules rules;
	const char *bolt; // NULL for the newest
	rk_names bolt_flags;
	const char *output;
	const char *keep; // a folder for the profiles and BOLT's log, or NULL
	// Is told of each long step as it starts.
	RK_PRINTF(1) void (*announce)(const char *format, ...);
	// Is shown the carry, before its memory is freed for BOLT; or else, with `keep`, the
	// command's profile. The other is NULL.
	struct rk_error *(*report)(const struct rk_optimize_job *job, struct rk_carried *carried,
				   struct rk_showing *showing);
};

struct rk_optimized {
	struct rk_comparison comparison;
	bool is_written;
};

RK_CHECKED struct rk_error *rk_optimize(struct rk_arena *arena, const struct rk_optimize_job *job,
					struct rk_optimized *out);
