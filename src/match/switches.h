// Compilers want more cases for a jump table on one architecture than on another, so a switch may
// have a table in one build and a tree of comparisons in the other.
#pragma once

#include "match/pairing.h"

// The places of the switches with a table, in the old side and in the new one.
struct rk_switches {
	rk_keys places[2];
};

// Finds none if both builds are for one architecture.
struct rk_switches rk_find_switches(const struct rk_pairing *p);
// 1 if a new token belongs to a switch that has a table only in the new side, -1 if only in the old
// one; else 0. A table may serve only some cases, so it is also 0 for a comparison that both builds
// make. `partner` is an old token, or RK_NONE.
int rk_table_change(const struct rk_pairing *p, const struct rk_switches *switches, uint32_t token,
		    uint32_t partner);
// Adds the votes for the branches of each new tree that had a table.
void rk_vote_on_trees(struct rk_pairing *p, const struct rk_switches *switches);
