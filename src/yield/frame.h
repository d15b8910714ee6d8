// The guesses for a task's registers and own memory at one place in its code.
#pragma once

#include "arch/x86_64/operation.h"
#include "yield/origins.h"

enum {
	RK_MOST_CELLS = 192 // the values of further ones are scattered
};

// Up to a word of the stack.
struct rk_cell {
	int32_t offset;
	rk_guess_id value;
	uint8_t size;
	bool pushed; // so it is no part of an array
};

struct rk_task_state {
	bool reached;
	rk_guess_id places[RK_NUM_PLACES];
	rk_guess_id scattered; // all that was put into the task's own memory, but into no cell
	uint32_t num_cells;
	struct rk_cell cells[RK_MOST_CELLS]; // by offset, without overlap
};

// Makes `into` hold for the other state too, and returns whether that changed it.
bool rk_state_join(struct rk_guesses *g, struct rk_task_state *into,
		   const struct rk_task_state *other);

// `size` is in bytes, or 0 if unknown. A store changes only the task's own memory.
rk_guess_id rk_state_load(struct rk_guesses *g, const struct rk_task_state *state,
			  rk_guess_id address, uint32_t size);
void rk_state_store(struct rk_guesses *g, struct rk_task_state *state, rk_guess_id address,
		    uint32_t size, rk_guess_id value);
void rk_state_push(struct rk_guesses *g, struct rk_task_state *state, rk_guess_id value);
// Forgets the cells below the stack pointer, after a call has returned.
void rk_state_unwind(const struct rk_guesses *g, struct rk_task_state *state);

// What is left of a value in `size` bytes. An index fits in 32 bits, and so may an address in a
// binary that is not position-independent.
rk_guess_id rk_guess_narrow(struct rk_guesses *g, rk_guess_id value, uint32_t size);
