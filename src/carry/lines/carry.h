// Moves a compiler's profile onto new sources. The old binary says where each of the profile's
// functions was declared, and the line map where its lines went. A new build is optional.
#pragma once

#include "carry/lines/trust.h"
#include "carry/summary.h"

struct rk_lines_carry_inputs {
	const char *path;	     // of the profile, for messages
	struct rk_binary *old, *new; // open with debug information; `new` may be NULL
	struct rk_tree old_sources, new_sources;
	double min_fit_percent;
	struct rk_match_options options;
	RK_VEC(struct rk_lines_hint) hints;
};

// A source function's own lines, in all its copies.
struct rk_lines_fate {
	const char *name, *new_name;
	enum rk_fate fate;
	double weight, lost;
};

struct rk_lines_carry {
	struct rk_line_profile profile;
	struct rk_line_map lines;
	// Weights leave out code without a line, since compilers cannot use its counts.
	double weight, lost;
	double as_is; // the weight on lines whose whole inline stack keeps its names and sites
	double fit_percent; // of the weight that can be checked, that on lines which have code in
			    // the old binary
	RK_VEC(struct rk_lines_fate) functions; // the costliest loss first
	struct rk_grounds output;
	rk_hints hints; // without flows
};

// Fails unless the profile is one of that build.
RK_CHECKED struct rk_error *rk_lines_require_fit(const struct rk_line_profile *profile,
						 const char *path, struct rk_binary *binary,
						 double min_fit_percent);
// The result lives in the old binary's pool.
RK_CHECKED struct rk_error *rk_lines_carry(const struct rk_line_profile *profile,
					   const struct rk_lines_carry_inputs *inputs,
					   struct rk_lines_carry *out);

static inline double rk_lines_carry_percent(const struct rk_lines_carry *carry, double weight)
{
	return carry->weight > 0 ? 100 * weight / carry->weight : 0;
}

static inline double rk_lines_carried_percent(const struct rk_lines_carry *carry)
{
	return rk_lines_carry_percent(carry, carry->weight - carry->lost);
}
