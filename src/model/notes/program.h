// A compiler's notes as a program, so that matching and inference work on them as on a binary.
// Functions and blocks keep their numbers. Functions that are only called come behind the others.
#pragma once

#include "binary/memory_program.h"
#include "model/counts.h"
#include "model/notes/notes.h"

struct rk_noted_program {
	struct rk_memory_program memory;
	struct rk_notes notes;
	struct rk_map by_id; // a function with that id
};

// The notes must come from rk_notes_join, and live as long as the pool. So does the program.
struct rk_program *rk_notes_program(struct rk_pool *pool, const struct rk_notes *notes);
// NULL for another kind of program.
const struct rk_noted_program *rk_noted(const struct rk_program *program);

// The instruction that one of a function's operations became. RK_NONE gives RK_NONE.
uint32_t rk_noted_insn(const struct rk_noted_program *noted, uint32_t function, uint32_t op);

// A body is simpler than the compiler's graph: it has one edge between two blocks, and none for
// exceptions. These go from the counts of one to those of the other. Neither sets any calls.
struct rk_counts *rk_noted_counts(struct rk_arena *arena, const struct rk_noted_program *noted,
				  uint32_t function, const uint64_t *arcs);
// The arcs that the body lacks get what is left over, so the result may not conserve flow.
uint64_t *rk_noted_arcs(struct rk_arena *arena, const struct rk_noted_program *noted,
			uint32_t function, const struct rk_counts *counts);
