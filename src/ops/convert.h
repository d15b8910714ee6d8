// Writes profiles of one build in another format. A pack is one such format. A product
// gives one pack, or else a file for each module.
#pragma once

#include "ops/write.h"

struct rk_conversion {
	rk_names paths; // several need the build
	struct rk_build build;
	struct rk_writing to;
	// Results: what a pack holds.
	uint32_t packed_functions, packed_files;
	// Of a product: the modules with counts, and those that ran and are not in it.
	rk_names modules, outside;
};

// `opened` may be NULL, or else is the first of the paths, open; it is used up.
RK_CHECKED struct rk_error *rk_convert(struct rk_conversion *job, struct rk_profile *opened);
