// What the user gives a carry.
#pragma once

#include "match/options.h"
#include "ops/write.h"

struct rk_carry_job {
	rk_names profiles;
	rk_names hints;		  // profiles of the new build
	struct rk_build old, new; // without an old binary, the one profile is a pack
	struct rk_match_options options;
	struct rk_writing to; // the format decides how the profile is carried; it is not written
};
