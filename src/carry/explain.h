// Why one function got the counts that it did.
#pragma once

#include "carry/summary.h"
#include "match/scope_lines.h"

// A row of two sources side by side. A line is 0 where a side has none.
struct rk_line_pair {
	uint64_t old, new;
	uint64_t old_count, new_count; // of the hottest block with code of that line
};

typedef RK_VEC(struct rk_line_pair) rk_line_pairs;

struct rk_explanation {
	rk_line_pairs lines;
	// A carry by lines has only this, and any other only the rest.
	const struct rk_function_fate *fate;
	uint32_t old_function, new_function; // either may be RK_NONE
	rk_ids links;			     // into the new function, and out of the old one
	struct rk_evidence evidence;	     // if the new function has a body
};

typedef RK_VEC(struct rk_explanation) rk_explanations;

// Explains the functions of either build that `name` stands for: a symbol, BOLT's name/N, or a
// demangled name with or without its namespace and parameters.
RK_CHECKED struct rk_error *rk_carry_explain(struct rk_arena *arena, struct rk_carry *carry,
					     const char *name, rk_explanations *out);
// Whether that would find any.
bool rk_carry_knows(const struct rk_carry *carry, const char *name);

// Puts paired lines side by side. The counts are those of each side's lines.
rk_line_pairs rk_line_pairs_of(struct rk_arena *arena, const struct rk_scope_lines *lines,
			       const uint64_t *old_counts, const uint64_t *new_counts);
// The own lines of an old and a new function, in the order of the source. Either may be RK_NONE.
rk_line_pairs rk_carry_line_pairs(struct rk_arena *arena, const struct rk_carry *carry,
				  uint32_t old_function, uint32_t new_function);

// Whether the two lines differ in more than white space. Their hashes overlook some edits.
bool rk_line_pair_edited(const struct rk_line_map *map, const struct rk_line_pair *pair);
