// Hides cache misses: finds the loads that wait for memory, and puts a prefetch and a switch to
// another task before each where that pays. After Luo et al., "Out of Hand for Hardware? Within
// Reach for Software!" (HotOS 2023).
#pragma once

#include "yield/result.h"

// Writes the new program to `output`, without committing it. `binary` needs its debug information.
RK_CHECKED struct rk_error *rk_yield(struct rk_arena *arena, struct rk_binary *binary,
				     const struct rk_yield_options *options,
				     struct rk_output *output, struct rk_yield_result *out);
