// The cases of a jump table that have become functions, which are called through a table.
#pragma once

#include "match/match.h"

// Adds to the links of such functions, and of the one that they came from, how often each is
// entered and which of their calls stand for the old jump. The pieces must have been explored.
void rk_links_dispatch(struct rk_match *match);
// The targets of such a call in the new function of `ends`.
rk_call_list rk_dispatch_targets(struct rk_arena *arena, const struct rk_match *match,
				 const struct rk_link_ends *ends, uint32_t new_insn);
