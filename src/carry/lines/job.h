// What a carry by lines is given, and what it gives.
#pragma once

#include "carry/lines/trust.h"
#include "carry/summary.h"
#include "model/snapshot.h"

struct rk_lines_carry_inputs {
	const char *path;	      // of the profile, for messages
	struct rk_program *old, *new; // open with debug information; `new` may be NULL
	const struct rk_snapshot
		*pack; // that `old` was made from, and that holds its sources; or NULL
	struct rk_tree old_sources, new_sources;
	double min_fit_percent;
	struct rk_match_options options;
	RK_VEC(struct rk_lines_hint) hints;
};

// The summary has a fate for each source function, which weighs its own lines in all its copies.
// Weights leave out code without a line, since compilers cannot use its counts.
struct rk_lines_carry {
	struct rk_line_profile profile;
	struct rk_line_map lines;
	struct rk_summary summary;
	// Where everything went, for explain.h.
	const struct rk_line_profile *old;
	struct rk_groups instances;    // the old ones of each fate
	uint32_t *copy;		       // [old instance] or RK_NONE
	uint32_t *offset;	       // [old line] in that copy, or RK_NONE
	struct rk_lines_view views[2]; // of the old and the new profile, once they are needed
};
