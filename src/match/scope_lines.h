// Pairs the lines of one old and one new scope. Knowing that the scopes belong together finds what
// a diff of whole files cannot, and works without sources too.
#pragma once

#include "match/match.h"
#include "match/reflow.h"

struct rk_scope_lines {
	rk_keys old, new;	   // each scope's own lines
	uint32_t *to_new, *to_old; // indices, or RK_NONE
	struct rk_reflow reflow;   // for the old lines that were split or joined
};

// The lines of a scope's own instructions and inlined calls, sorted.
rk_keys rk_scope_own_lines(struct rk_arena *arena, const struct rk_body *body, uint32_t scope);

// With `guess` false, only the map of whole files is consulted.
struct rk_scope_lines rk_match_scope_lines(struct rk_arena *arena, const struct rk_match *match,
					   const struct rk_link_ends *scopes, bool guess);
// Pairs the old line of that index with `new_line`, if the scope has that and both are still free.
bool rk_scope_lines_pair(struct rk_scope_lines *lines, uint32_t old, uint64_t new_line);
