// Counts for the lines that are new in a function. A compiler takes code without counts for cold
// wherever its neighbours' counts do not force it to be hot.
#pragma once

#include "carry/lines/moves.h"

// A line's highest count, by its offset.
struct rk_offset_count {
	uint32_t offset;
	uint64_t count;
};

typedef RK_VEC(struct rk_offset_count) rk_offset_counts;

// From the counts of one copy of the old function, estimates for those of the new definition's
// lines that no old line became. With `all_lines`, a function that has such lines gets
// estimates for its other lines without counts too: they may have code now. `reflowed` has the new
// lines that got counts as parts of split or joined ones.
rk_offset_counts rk_estimate_new_lines(struct rk_arena *arena, const struct rk_moves *moves,
				       const struct rk_move *move, const rk_offset_counts *old,
				       const rk_offset_counts *reflowed, bool all_lines);
