// Notes that are accepted must make a program, and any counters must lead to counts that conserve
// flow.
#pragma once

#include "infer/conserve.h"
#include "model/notes/program.h"
#include "model/notes/solve.h"

#include <stdlib.h>

static inline void check_function(const struct rk_noted_program *noted, uint32_t f)
{
	RK_SCRATCH scratch = {0};
	const struct rk_note_function *function = &noted->notes.functions.data[f];
	uint64_t *counters = rk_arena_array(&scratch, uint64_t, function->num_counters),
		 *arcs = rk_arena_array(&scratch, uint64_t, function->num_arcs);
	for (uint32_t c = 0; c < function->num_counters; c++)
		counters[c] = rk_mix(function->hash, c) % 1000;
	rk_notes_solve(function, counters, arcs);
	arcs = rk_noted_arcs(&scratch, noted, f, rk_noted_counts(&scratch, noted, f, arcs));
	rk_notes_conserve(function, arcs);
	if (rk_notes_solve(function, rk_notes_read_off(&scratch, function, arcs), arcs) ==
	    RK_CLAMPED)
		abort();
}

// `err` is the reader's result, which this frees.
static inline void check_notes(struct rk_pool *pool, struct rk_error *err, struct rk_notes *part)
{
	struct rk_notes notes = {0};
	err = err ? err : rk_notes_join(&rk_pool_caller(pool)->arena, &notes, part);
	if (!err) {
		const struct rk_noted_program *noted = rk_noted(rk_notes_program(pool, &notes));
		for (uint32_t f = 0; f < notes.functions.len; f++)
			check_function(noted, f);
	}
	rk_error_free(err);
}
