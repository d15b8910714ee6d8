// Where a task must not be suspended.
#pragma once

#include "yield/program.h"

// By function: why it gets no yield, such as "it takes a lock", or NULL. `scheduler` is the user's
// yield function, or RK_NONE.
const char **rk_find_hazards(const struct rk_program *program, uint32_t scheduler);

// Whether a yield before the instruction would come between reading a variable and writing it
// back, where another task's update would be lost. Only plain cases are seen.
bool rk_splits_update(const struct rk_program *program, uint32_t function, uint32_t insn);
