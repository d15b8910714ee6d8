// Makes a profile conserve flow.
#pragma once

#include "model/flow.h"

// Of the blocks that ran.
struct rk_balance_tally {
	uint64_t ran, unbalanced;
};

// Adds one function's blocks to the tally.
void rk_tally_balance(const struct rk_body *body, const struct rk_counts *counts,
		      struct rk_balance_tally *tally);
// Whether the counts are samples of single branches, enough of them that smoothing does better than
// repair. A hole or two in the exact profile of a tiny program must not pass for that.
bool rk_needs_smoothing(const struct rk_balance_tally *tally);

// Fills the gaps, and sets `sparse` if there are so many that the counts must be a thin sample.
// Functions that conserve flow are left alone.
void rk_repair(struct rk_flow *flow);
// The same, but a profile that needs smoothing keeps its counts.
void rk_repair_unless_thin(struct rk_flow *flow);
