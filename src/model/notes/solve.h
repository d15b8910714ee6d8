// Between a function's counters and the counts of all arcs of its graph.
#pragma once

#include "model/notes/notes.h"

enum rk_solution {
	RK_SOLVED,	 // the counters decide every arc, and none is negative
	RK_CLAMPED,	 // some arc came out negative, or flow was not conserved
	RK_UNDETERMINED, // the counters leave some arc open
};

// Sets `arcs`, which has room for each, whatever the result. A negative count becomes 0.
enum rk_solution rk_notes_solve(const struct rk_note_function *function, const uint64_t *counters,
				uint64_t *arcs);
// The counters that these counts give.
uint64_t *rk_notes_read_off(struct rk_arena *arena, const struct rk_note_function *function,
			    const uint64_t *arcs);
// What flows into each block.
uint64_t *rk_notes_block_counts(struct rk_arena *arena, const struct rk_note_function *function,
				const uint64_t *arcs);
