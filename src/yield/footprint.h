// All that a task may read and write outside its own stack and allocations.
#pragma once

#include "yield/origins.h"
#include "yield/program.h"

struct rk_touch {
	uint64_t place; // the pair of function and instruction
	rk_guess_id address;
	uint32_t size; // in bytes, or 0 if unknown
	int64_t field; // the instruction's own displacement from a plain pointer, else -1
	bool writes;
};

struct rk_footprint {
	struct rk_guesses guesses;
	RK_VEC(struct rk_touch) touches;
	// Pairs of function and instruction. The first are calls of library functions that keep
	// state.
	rk_keys stateful, setting_errno, opening_regions;
	bool reads_errno;
	struct rk_map visited; // has each such pair that the task can reach, outside vouched calls
	// If the code could not be followed to its end: why not, and at which pair.
	const char *lost;
	uint64_t lost_at;
};

// What the tasks of one program have in common.
struct rk_follower {
	const struct rk_task_code *program;
	bool **vouched;			  // [function][insn] or NULL for none in that function
	struct rk_operation **operations; // [function][insn] once asked for
};

// Follows the code from the task's entry, into each call with the values that it is given there. A
// batch loop's task takes an index and a context, and any other only a context.
void rk_footprint_of(struct rk_arena *arena, const struct rk_follower *follower, uint32_t task,
		     bool has_index, struct rk_footprint *out);

static inline bool rk_is_vouched(const struct rk_follower *follower, uint32_t function,
				 uint32_t insn)
{
	return follower->vouched[function] && follower->vouched[function][insn];
}
