// Follows statements that a formatter split over several lines or joined into one.
#pragma once

#include "match/lines.h"

// Where a token of the old text stands in the new one. Columns count bytes from 1.
struct rk_token_move {
	uint64_t old_line, new_line;
	uint32_t old_column, new_column;
	bool reflowed; // its line was split or joined; otherwise it has a line to itself on both
		       // sides
};

struct rk_reflow {
	// By old line and column: all tokens of the old lines that are still there, or nearly so.
	RK_VEC(struct rk_token_move) moves;
	double kept; // the share of the old tokens that were found
};

// Compares two sorted lists of lines token by token. Unless some line was split or joined, the
// result is empty.
struct rk_reflow rk_reflow_find(struct rk_arena *arena, const struct rk_line_map *map,
				const rk_keys *old, const rk_keys *new);
// The token at or before an old position, if its line was split or joined; else NULL.
const struct rk_token_move *rk_reflow_at(const struct rk_reflow *reflow, uint64_t line,
					 uint32_t column);
