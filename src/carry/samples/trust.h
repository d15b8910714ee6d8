// Which parts of the hints for a compiler's profile are believed.
#pragma once

#include "carry/hints.h"
#include "carry/samples/view.h"

// A profile of the new build, with the names and discriminators of the one that is carried.
struct rk_samples_hint {
	const char *path;
	struct rk_samples samples;
};

// Adds the functions that behave as the carried ones did to `sum`. Of the result, the path, the
// coverage, the overlap and whether it was used are set.
struct rk_hint rk_trust_hint(struct rk_arena *arena, const struct rk_samples_view *carried,
			     const struct rk_samples_hint *hint, struct rk_samples *sum);
