// Which parts of the hints for a line profile are believed.
#pragma once

#include "carry/hints.h"
#include "carry/lines/view.h"

// A profile of the new build, with the names and discriminators of the one that is carried.
struct rk_lines_hint {
	const char *path;
	struct rk_line_profile profile;
};

// Adds the functions that behave as the carried ones did to `sum`. Of the result, the path, the
// coverage, the overlap and whether it was used are set.
struct rk_hint rk_trust_hint(struct rk_arena *arena, const struct rk_lines_view *carried,
			     const struct rk_lines_hint *hint, struct rk_line_profile *sum);
