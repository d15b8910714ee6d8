// Makes a profile conserve flow.
#pragma once

#include "profile/flow.h"

// Of the blocks that ran.
struct rk_balance_tally {
	uint64_t ran, unbalanced;
};

// Adds one function's blocks to the tally.
void rk_tally_balance(const struct rk_body *body, const struct rk_counts *counts,
		      struct rk_balance_tally *tally);
// Sets `sparse` if so little conserves flow that the counts must be a thin sample.
void rk_notice_sampling(struct rk_flow *flow);
// Does that, and then fills the gaps. Functions that conserve flow are left alone.
void rk_repair(struct rk_flow *flow);
