// One architecture's compiler may run straight through what another's branches around. It chooses a
// value with a select, or chains two comparisons so that one branch does for both:
//
//	branching			flattened
//	A: if (a) goto X     1000	F: if (a || b) goto X	1000
//	B: if (b) goto X      900
//
// Instructions of both A and B are aligned with F's. Only A, the *head*, runs as often as F. And
// neither branch divides its runs as F's does.
#pragma once

#include "match/pairing.h"

// The side's block whose branch is the only way into this one, or RK_NONE.
uint32_t rk_fork_above(const struct rk_half *side, uint32_t block);
// The head of one side's block, if the other side's block `flat` is flattened; else that block
// itself. `partner` has the other side's token for each of this side's. Blocks are the sides' own.
uint32_t rk_flattened_head(const struct rk_pairing *p, bool is_new, const uint32_t *partner,
			   uint32_t block, uint32_t flat);
// Whether the branches that end two blocks decide on different numbers of comparisons.
bool rk_chains_differ(const struct rk_pairing *p, uint32_t old, uint32_t new);
