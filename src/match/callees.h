// Where the calls of the new build go.
#pragma once

#include "match/match.h"

// Finds the old functions that stood for several, because the linker folded them, and links each to
// all of its successors. The partners' links must have been proposed.
void rk_links_unfold(struct rk_match *match);

// The new function that an indirect call reaches in place of an old callee; RK_NONE if not known.
uint32_t rk_match_callee(const struct rk_match *match, uint32_t old_callee, uint32_t new_function,
			 uint32_t new_insn);
// The targets of a new indirect call, with the counts of the old instruction that it stands for.
// That may also be a jump within a function that has since been broken into pieces.
rk_call_list rk_match_callees(struct rk_arena *arena, const struct rk_match *match,
			      const struct rk_link_ends *ends, uint32_t old_insn,
			      uint32_t new_insn);
// Adds a lead if two corresponding calls go to functions that are not partners.
void rk_follow_call(const struct rk_match *match, struct rk_arena *arena, struct rk_link *link,
		    uint32_t old_insn, uint32_t new_insn);
// The share of an old function's entries that so many calls make; 0 if it never ran.
double rk_share_of_entries(const struct rk_match *match, uint32_t old_function, uint64_t calls);
