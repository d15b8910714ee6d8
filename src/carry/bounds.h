// Lets the carried count of a function bound the new code that calls it.
#pragma once

#include "carry/traffic.h"

// Adds to the bounds in the carry's demands, and lists the functions that got any.
RK_CHECKED struct rk_error *rk_bound_callers(struct rk_arena *arena, struct rk_carry *carry,
					     const struct rk_traffic *traffic, rk_ids *out);
