// Where a task must not be suspended, even if the user vouches for its code.
#pragma once

#include "yield/program.h"

struct rk_safety {
	const char **hazard; // [function] why it gets no yield, such as "it takes a lock", or NULL
	// Pairs of function and index among its calls. Each must be put in a no-yield region.
	rk_keys fences;
};

// `scheduler` is the user's yield function, or RK_NONE. `can_fence` is by function. What is called
// at a bad time from one that cannot be given fences is a hazard itself.
struct rk_safety rk_find_hazards(const struct rk_task_code *program, uint32_t scheduler,
				 const bool *can_fence);

// The fences whose calls can lead to one of the functions that `yields`.
rk_keys rk_needed_fences(struct rk_arena *arena, const struct rk_task_code *program,
			 const struct rk_safety *safety, const bool *yields);
