// Counts bursts. One that ended early is first made up to its full length, as far as that can be.
#pragma once

#include "record/coverage.h"
#include "record/tally.h"

// All zeros but for the first three is empty.
struct rk_splicer {
	struct rk_tally *tally;
	uint32_t full;		  // the length of a burst
	_Atomic uint64_t *wanted; // the channel's
	uint64_t bursts;	  // so far, which numbers them
	struct rk_map by_site;
	RK_VEC(struct rk_sequel) sequels;
	struct rk_coverage coverage;
};

// The burst's places must be in the tally's modules.
void rk_splicer_add(struct rk_splicer *splicer, const struct rk_burst *burst);
